import sys

from warpsafe.cli import main

sys.exit(main())
