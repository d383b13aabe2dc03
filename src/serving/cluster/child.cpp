#include "serving/cluster/child.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/support/environment.h"
#include "base/support/file.h"
#include "base/support/process.h"

namespace dtrans::cluster {
Child::Stream::Stream() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_with_errno("make a stream to", "a replica");
  ours = ends[0];
  theirs = ends[1];
}

Child::Stream::~Stream() {
  ::close(ours);
  if (theirs >= 0) ::close(theirs);
}

Child::Child(std::vector<std::string> command, const std::vector<std::string>& defaults,
             std::unique_ptr<TemporaryFolder> scratch)
    : scratch_(std::move(scratch)) {
  const std::vector<char*> arguments = null_terminated(command);
  std::vector<std::string> environment;
  for (char** each = environ; *each != nullptr; ++each) environment.emplace_back(*each);
  for (const std::string& each : defaults) {
    if (first_set({each.substr(0, each.find('=')).c_str()}).empty()) environment.push_back(each);
  }
  const std::vector<char*> variables = null_terminated(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int index = 0; index < 3; ++index)
    posix_spawn_file_actions_adddup2(&actions, streams_.at(index).theirs, index);
  // In a group of its own, so that Ctrl-C reaches only the supervisor.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawn(&id_, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  for (Stream& stream : streams_) ::close(std::exchange(stream.theirs, -1));
  errno = error;
  if (error != 0) fail_with_errno("run", command[0]);
}

Child::~Child() {
  while (!end()) sleep_for(0.002);
}

void Child::write(std::string_view text) {
  unwritten_ += text;
  if (unwritten_.empty()) return;
  const ssize_t sent =
      ::send(streams_[0].ours, unwritten_.data(), unwritten_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  unwritten_.erase(0, std::max<ssize_t>(sent, 0));
}

void Child::add_waits(std::vector<pollfd>& waits) const {
  if (has_unwritten()) waits.push_back({streams_[0].ours, POLLOUT, 0});
  if (!output_.has_ended()) waits.push_back({streams_[1].ours, POLLIN, 0});
  if (!errors_.has_ended()) waits.push_back({streams_[2].ours, POLLIN, 0});
}

std::optional<int> Child::status() {
  if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) != 0) status_ = status;
  return status_;
}

bool Child::end() {
  constexpr double kPatience = 2;
  if (status()) {
    orphans_.erase(id_);
    std::erase_if(orphans_, [](pid_t id) { return ::waitpid(id, nullptr, WNOHANG) != 0; });
    return orphans_.empty();
  }
  if (!asked_) {
    asked_ = Clock::now();
    ::kill(id_, SIGTERM);
    ::kill(id_, SIGCONT);
  }
  if (seconds_since(*asked_) > kPatience) ::kill(-id_, SIGKILL);
  read_output();
  read_errors();
  return false;
}

}  // namespace dtrans::cluster
