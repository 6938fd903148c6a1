"""From YAML to frozen, typed contracts; their revisions; what counts as a loosening."""
