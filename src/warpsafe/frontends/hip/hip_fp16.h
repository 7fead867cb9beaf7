// warpsafe_hip.h has all of this.
