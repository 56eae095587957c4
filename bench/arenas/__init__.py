"""Where a race is run: each kind of device has its own way to make data, time calls and check results."""
