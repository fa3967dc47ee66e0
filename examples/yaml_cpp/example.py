"""Reads a YAML document by key, by index and in loops."""

import yaml_cpp as yaml

config = yaml.Load("{name: ring, ratio: 0.5, ports: [80, 443]}")
print(config["name"].as_str(), config["ratio"].as_float(), config["ports"][1].as_int())
print(config["ports"].as_ints(), [port.as_int() for port in config["ports"]])
print([entry.first.as_str() for entry in config], len(config))

try:
    config["name"].as_int()
except yaml.BadConversion as error:
    print("not a number, at column", error.mark.column)
