// Throwing and watching: the library's side of dtrans::Error and dtrans::Monitor.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "dtrans/error.h"
#include "dtrans/types.h"

namespace dtrans {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

inline void pulse(const Monitor& monitor) {
  if (monitor.pulses != nullptr) monitor.pulses->fetch_add(1, std::memory_order_relaxed);
}

inline bool is_cancelled(const Monitor& monitor) {
  pulse(monitor);
  return monitor.cancel != nullptr && monitor.cancel->load(std::memory_order_relaxed);
}

inline void throw_if_cancelled(const Monitor& monitor) {
  if (is_cancelled(monitor)) throw Error(ErrorKind::cancelled, "cancelled");
}

inline void report(const Monitor& monitor, const Progress& progress) {
  if (monitor.on_progress) monitor.on_progress(progress);
}

inline void notify(const Monitor& monitor, const std::string& notice) {
  if (monitor.on_notice) monitor.on_notice(notice);
}

}  // namespace dtrans
