"""`warpsafe probe`."""

import json
import sys
from argparse import Namespace

from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, require_writable, show, wants_colour, write_file
from warpsafe.device.apis import APIS, find_devices
from warpsafe.device.apis.base import Device
from warpsafe.device.comparison import compare_with_models
from warpsafe.device.experiments import Experiments
from warpsafe.device.report import Probed
from warpsafe.device.target_file import target_text
from warpsafe.errors import InputError
from warpsafe.report.terminal import Pen

SCHEMA = 1
BEYOND_A_MODEL = 1


def run(options: Namespace) -> int:
    if options.write_target is not None and not options.write_target.lower().endswith(".toml"):
        raise InputError(f"a target file's name must end in .toml, unlike {options.write_target!r}")
    require_writable("--write-target", options.write_target)
    devices = _choose_devices(options)
    results = []
    for device in devices:
        try:
            seen = Experiments(device).run()
        except device.errors as error:
            complain(f"the driver failed on {_names([device])}: {error}")
            continue
        results.append(Probed(device, seen, compare_with_models(device, seen)))
        if options.format == "text":
            gap = "\n" if len(results) > 1 else ""
            show(gap + results[-1].to_text(Pen(wants_colour(sys.stdout))))
        if options.write_target:
            write_file(options.write_target, target_text(device, seen, results[-1].comparisons[0].model))
    if options.format == "json":
        show(json.dumps({"schema": SCHEMA, "results": [each.to_data() for each in results]}, indent=2))
    if len(results) < len(devices):
        return BAD_INPUT
    return BEYOND_A_MODEL if any(each.excesses for result in results for each in result.comparisons) else 0


def _choose_devices(options: Namespace) -> list[Device]:
    found, reasons = find_devices(dict.fromkeys(options.apis or APIS))
    if not found or (options.apis and reasons):
        raise InputError("no device to probe" + "".join(f"\n  {api}: {reason}" for api, reason in reasons.items()))
    chosen = [device for device in found if options.device.lower() in device.name.lower()]
    if not chosen:
        raise InputError(f"no device's name holds {options.device!r}; found {_names(found)}")
    if options.write_target and len({(device.name, device.api) for device in chosen}) > 1:
        raise InputError(f"a target describes one device; choose with --api and --device among {_names(chosen)}")
    for api, reason in reasons.items():
        complain(f"skipping {api}: {reason}", "note")
    return chosen[:1] if options.write_target else chosen


def _names(devices: list[Device]) -> str:
    return ", ".join(f"{device.name!r} ({device.api})" for device in devices)
