// One request for a completion, from its jobs to its last byte.
#pragma once

#include "serving/http/listener.h"
#include "serving/http/scheduler.h"

namespace dtrans::http {

Reply error_reply(int status, std::string_view message);

/// Waits for the whole reply, unless it is streamed. A stream that is silent for `quiet_seconds`
/// sends a comment, so that nothing takes it for dead.
Reply complete(const loader::ModelTokenizer& tokenizer, openai::Request asked, openai::Stamp stamp,
               Scheduler& scheduler, const std::function<bool()>& has_left, double quiet_seconds);

}  // namespace dtrans::http
