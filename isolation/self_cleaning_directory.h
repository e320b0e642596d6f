#pragma once

#include "base/files.h"
#include "isolation/helper_process.h"

namespace retrial {

/// A temporary directory that is removed after this process and its forks exit, even by SIGKILL.
class SelfCleaningDirectory {
 public:
  SelfCleaningDirectory();

  const Path& path() const { return directory_.path(); }

 private:
  TemporaryDirectory directory_;
  HelperProcess cleanup_process_;
};

}  // namespace retrial
