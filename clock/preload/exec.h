#pragma once

namespace retrial::preload {

/// Saves the variables that child processes must inherit, before the program can change them.
void SaveEnvironmentVariables();

}  // namespace retrial::preload
