// Default member initialisers hold for the fields that are not given, and see those that are.
#pragma once
#include <string>
struct Options { int retries = 3; double delay; std::string name = "main"; int budget = retries * 10; };
