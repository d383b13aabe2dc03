#include "cli/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>

#include "base/support/fail.h"
#include "cli/arguments.h"

namespace dtrans::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<bool> interrupted = false;
std::atomic<bool> must_end = false;
std::atomic<Clock::time_point> interrupted_at{};
int result_descriptor = STDOUT_FILENO;

// `timeout` and some shells deliver one interrupt twice, so only a later one counts as insisting.
void on_signal(int signal) {
  if (signal != SIGINT) must_end = true;
  const Clock::time_point now = Clock::now();
  Clock::time_point first{};
  interrupted = true;
  if (interrupted_at.compare_exchange_strong(first, now)) return;
  if (now - first > std::chrono::milliseconds(200)) _exit(kExitFailed);
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

void on_lost_mapping(int /*signal*/) {
  write_all(STDERR_FILENO,
            "\ndtrans: the model's file was truncated, or its disk failed, while in use\n");
  _exit(kExitFailed);
}

class ProgressLine {
 public:
  void update(const Progress& progress) {
    const Clock::time_point now = Clock::now();
    if (progress.task != task_ || progress.done < first_done_) {
      task_ = progress.task;
      first_done_ = progress.done;
      started_ = shown_ = now;
      has_printed_ = false;
    }
    const bool is_done = progress.done == progress.total;
    const auto interval =
        std::chrono::milliseconds(is_terminal_ ? 100 : (has_printed_ ? 5000 : 1000));
    // Steps take minutes, and a log needs each only once.
    const bool is_news = is_terminal_ || !has_printed_ || progress.done != shown_done_;
    if (is_done && is_terminal_) {
      erase();
    } else if (is_news && (now - shown_ >= interval || (is_done && has_printed_))) {
      shown_done_ = progress.done;
      shown_ = now;
      show(progress, std::chrono::duration<double>(now - started_).count());
    }
  }

  void erase() {
    if (is_drawn_) write_all(STDERR_FILENO, "\r\x1B[K");
    is_drawn_ = false;
  }

 private:
  void show(const Progress& progress, double seconds) {
    constexpr std::size_t kBarWidth = 20;
    constexpr std::array kUnitNames = {"bytes", "tokens", "files", "requests", "steps", "matrices"};
    const auto done = static_cast<double>(progress.done);
    const auto total = static_cast<double>(std::max(progress.total, progress.done));
    const double rate = (done - static_cast<double>(first_done_)) / seconds;
    std::string figures = progress.unit == Progress::Unit::bytes
                              ? fmt::format("{:.0f}/{:.0f} MB", done / 1e6, total / 1e6)
                              : fmt::format("{}/{} {}", progress.done, progress.total,
                                            kUnitNames.at(static_cast<std::size_t>(progress.unit)));
    if (rate > 0 && total > done && progress.unit != Progress::Unit::steps)
      figures += fmt::format(", {:.0f} s left", (total - done) / rate);
    if (!is_terminal_) {
      write_all(STDERR_FILENO, fmt::format("{}: {}\n", task_, figures));
      has_printed_ = true;
      return;
    }
    const auto filled = static_cast<std::size_t>(kBarWidth * done / std::max(total, 1.0));
    std::string line =
        fmt::format("{} [{:<{}}] {}", task_, std::string(filled, '#'), kBarWidth, figures);
    winsize size{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 &&
        line.size() >= size.ws_col) {
      line.resize(size.ws_col - 1U);
    }
    write_all(STDERR_FILENO, "\r" + line + "\x1B[K");
    is_drawn_ = true;
  }

  bool is_terminal_ = ::isatty(STDERR_FILENO) == 1;
  bool is_drawn_ = false;
  bool has_printed_ = false;
  std::string task_;
  std::uint64_t first_done_ = 0;
  std::uint64_t shown_done_ = 0;
  Clock::time_point started_;
  Clock::time_point shown_;
};

ProgressLine& progress_line() {
  static ProgressLine line;
  return line;
}

}  // namespace

void write_result(std::string_view text) {
  progress_line().erase();
  if (!write_all(result_descriptor, text)) {
    fail(ErrorKind::io, "cannot write to standard output: {}",
         std::generic_category().message(errno));
  }
}

void write_figures(std::string_view text) {
  progress_line().erase();
  write_all(STDERR_FILENO, text);
}

void write_notice(std::string_view text) { write_figures(fmt::format("dtrans: {}\n", text)); }

bool results_go_to_terminal() { return ::isatty(result_descriptor) == 1; }

void move_results_to_standard_error() { result_descriptor = STDERR_FILENO; }

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0)
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

const Monitor& terminal_monitor() {
  static const Monitor monitor{
      .on_progress = [](const Progress& progress) { progress_line().update(progress); },
      .on_notice = write_notice,
      .cancel = &interrupted,
  };
  return monitor;
}

bool forgive_interrupt() {
  if (must_end) return false;
  interrupted_at = Clock::time_point();
  interrupted = false;
  return true;
}

void install_signal_handlers() {
  // Without SA_RESTART, so that Ctrl-C also ends a wait for standard input.
  struct sigaction action {};
  action.sa_handler = on_signal;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    ::sigaction(signal, nullptr, &inherited);
    const bool is_under_nohup = signal == SIGHUP && inherited.sa_handler == SIG_IGN;
    if (!is_under_nohup) ::sigaction(signal, &action, nullptr);
  }
  action.sa_handler = on_lost_mapping;
  ::sigaction(SIGBUS, &action, nullptr);
  action.sa_handler = SIG_IGN;
  for (const int signal : {SIGPIPE, SIGXFSZ}) ::sigaction(signal, &action, nullptr);
}

}  // namespace dtrans::cli
