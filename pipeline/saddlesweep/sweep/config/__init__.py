"""From a command line and a YAML file to a checked study."""
