#include "base/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>

#include "base/support/environment.h"
#include "base/support/fail.h"
#include "base/support/file.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

// In a process group of its own, so that one signal reaches its children too.
class Child {
 public:
  Child(std::vector<std::string> command, const fs::path& folder, const fs::path& log) {
    const std::vector<char*> arguments = null_terminated(command);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    const int error =
        posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    if (error != 0) fail_with_errno("run", command[0]);
  }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (has_ended_) return;
    ::kill(-id_, SIGTERM);
    while (::waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
    }
  }

  bool has_ended() { return has_ended_ = ::waitpid(id_, &status_, WNOHANG) != 0; }
  [[nodiscard]] bool succeeded() const { return status_ == 0; }

 private:
  pid_t id_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  std::istringstream folders(first_set({"PATH"}));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder) / name;
    if (::access(path.c_str(), X_OK) == 0) return fs::absolute(path);
  }
  return std::nullopt;
}

bool run_process(const std::vector<std::string>& command, const fs::path& folder,
                 const fs::path& log, const Monitor& monitor,
                 const std::function<void()>& while_waiting) {
  using std::chrono::milliseconds;
  Child child(command, folder, log);
  for (milliseconds pause(1); !child.has_ended(); pause = std::min(2 * pause, milliseconds(100))) {
    throw_if_cancelled(monitor);
    if (while_waiting) while_waiting();
    std::this_thread::sleep_for(pause);
  }
  return child.succeeded();
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

}  // namespace dtrans
