"""From an op and a contract to shapes, values and stress. Nothing here needs a device."""
