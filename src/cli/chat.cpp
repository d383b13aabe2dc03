#include <fmt/core.h>
#include <unistd.h>

#include "cli/accelerator_report.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/messages.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

class Conversation {
 public:
  Conversation(const Arguments& arguments, const Model& model)
      : arguments_(arguments),
        context_(model.info().context),
        chat_(model, {arguments.system, arguments.chat_template, arguments.session}),
        sampling_(choose_sampling(arguments)),
        fields_({{"template", name_of(chat_.chat_template())},
                 {"dtype", name_of(model.info().dtype)},
                 {"device", name_of(arguments.session.device)},
                 {"seed", sampling_.seed},
                 {"turns", JsonObject::array()}}) {
    add_revision(model.info(), fields_);
    remark_on_sampling_settings(model);
    if (!is_typed_) return;
    write_notice(fmt::format("{} template, {}. /clear starts again, and Ctrl-D ends.",
                             name_of(chat_.chat_template()),
                             describe_device(arguments, model, chat_.session())));
  }

  // A person can go on after a refusal or Ctrl-C; a script cannot.
  int hold() {
    Messages messages;
    while (true) {
      try {
        if (is_typed_) write_figures("> ");
        const std::optional<std::string> message = messages.next();
        if (!message) break;
        if (!take(*message) && !(is_typed_ && forgive_interrupt())) return end(kExitFailed);
      } catch (const Error& error) {
        const bool is_full = error.kind() == ErrorKind::limit;
        if (!is_full && error.kind() != ErrorKind::bad_input) throw;
        write_notice(fmt::format("{}{}", error.what(), is_full ? "; /clear starts again" : ""));
        if (!is_typed_) return end(kExitFailed);
      }
    }
    if (is_typed_) write_figures("\n");
    return end(kExitDone);
  }

 private:
  // False if it was interrupted.
  bool take(const std::string& message) {
    if (message.find_first_not_of(" \t") == std::string::npos) return true;
    if (message == "/clear") {
      chat_.clear();
      return true;
    }
    GenerateOptions options{.max_tokens = arguments_.new_tokens,
                            .sampling = sampling_,
                            .monitor = terminal_monitor(),
                            .computes_digest = arguments_.wants_digest()};
    std::size_t streamed = 0;
    options.on_token = [&](Token /*token*/, std::string_view piece) {
      if (!arguments_.json) write_result(piece);
      streamed += piece.size();
      return true;
    };
    const std::size_t before = chat_.tokens().size();
    const Generation reply = chat_.reply(message, options);
    if (!arguments_.json) write_result(reply.text.substr(streamed) + "\n");

    const auto added = chat_.tokens().subspan(before);
    JsonObject turn = {
        {"prompt_tokens", std::vector(added.begin(), added.end() - std::ssize(reply.tokens))}};
    turn.update(to_json(reply, options.computes_digest));
    fields_["turns"].push_back(std::move(turn));
    explain(reply);
    return reply.stop_reason != StopReason::cancelled;
  }

  void explain(const Generation& reply) const {
    if (reply.stop_reason == StopReason::length)
      write_notice(
          fmt::format("the reply was cut at {} tokens; -n allows more", reply.tokens.size()));
    if (reply.stop_reason == StopReason::context)
      write_notice(fmt::format("the context of {} tokens is full; /clear starts again", context_));
    if (reply.stop_reason == StopReason::cancelled) write_notice("interrupted");
    if (reply.accelerator) write_figures(to_table(*reply.accelerator));
  }

  [[nodiscard]] int end(int status) const {
    if (arguments_.json) write_json(fields_);
    return status;
  }

  const Arguments& arguments_;
  bool is_typed_ = ::isatty(STDIN_FILENO) == 1;
  std::size_t context_;
  Chat chat_;
  Sampling sampling_;
  JsonObject fields_;
};

}  // namespace

int chat(const Arguments& arguments) {
  return Conversation(arguments, load_model(arguments)).hold();
}

}  // namespace dtrans::cli
