measure_all_on: [toolchain/**]
devices: [python-cpu]
approver_roles: [write]
self_approval: true
