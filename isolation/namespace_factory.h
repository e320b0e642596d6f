#pragma once

#include <sys/types.h>

namespace retrial {

/// Creates mount, network, pid and IPC namespaces, within a user namespace if necessary.
class NamespaceFactory {
 public:
  NamespaceFactory();

  /// Whether this process is privileged root in the initial user namespace.
  bool is_host_root() const { return is_host_root_; }

  /// Like fork(), but the child is process 1 of new namespaces and must call
  /// InitializeNamespaces().
  pid_t Fork() const;

  /// Maps the user's uid and gid to themselves, and brings up the loopback interface.
  void InitializeNamespaces() const;

 private:
  uid_t user_id_;
  gid_t group_id_;
  /// Root avoids a user namespace if it can, because it would lose access to other users' files.
  bool needs_user_namespace_;
  bool is_host_root_;
};

}  // namespace retrial
