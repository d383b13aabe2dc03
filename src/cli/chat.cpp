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
  Conversation(const Arguments& arguments, const Model& model, Decoding decoding,
               const TemplateOptions& templating)
      : arguments_(arguments),
        context_(model.info().context),
        chat_(model, {arguments.system, std::nullopt, speculating_by_default(arguments, model),
                      templating}),
        decoding_(std::move(decoding)),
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

  int answer_once(const std::string& message) {
    return end(answer(message) ? kExitDone : kExitFailed);
  }

  // A person can go on after a refusal or Ctrl-C; a script cannot.
  int hold() {
    Messages messages(is_typed_);
    while (true) {
      try {
        const std::optional<std::string> message = messages.next();
        if (!message) break;
        if (!obey(*message) && !(is_typed_ && forgive_interrupt())) return end(kExitFailed);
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
  // These are false if the reply was interrupted.
  bool obey(const std::string& message) {
    if (message.find_first_not_of(" \t") == std::string::npos) return true;
    if (message == "/clear") {
      chat_.clear();
      return true;
    }
    return answer(message);
  }

  bool answer(const std::string& message) {
    GenerateOptions options{.max_tokens = arguments_.new_tokens,
                            .sampling = sampling_,
                            .monitor = terminal_monitor(),
                            .computes_digest = arguments_.wants_digest(),
                            .decoding = decoding_};
    std::size_t streamed = 0;
    options.on_token = [&](Token /*token*/, std::string_view piece) {
      if (!arguments_.json) write_result(piece);
      streamed += piece.size();
      return true;
    };
    const std::vector<Token> before(chat_.tokens().begin(), chat_.tokens().end());
    const Generation reply = chat_.reply(message, options);
    if (!arguments_.json) write_result(reply.text.substr(streamed) + "\n");

    const auto prompt = chat_.tokens().first(chat_.tokens().size() - reply.tokens.size());
    JsonObject turn = {
        {"prompt_tokens", std::vector(std::ranges::mismatch(prompt, before).in1, prompt.end())}};
    turn.update(to_json(reply, options));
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
  bool is_typed_ = ::isatty(STDIN_FILENO) == 1 && !arguments_.prompt && !arguments_.file;
  std::size_t context_;
  Chat chat_;
  Decoding decoding_;
  Sampling sampling_;
  JsonObject fields_;
};

}  // namespace

int chat(const Arguments& arguments) {
  const std::string message = read_text(arguments);
  const Decoding decoding = read_decoding(arguments);
  const TemplateOptions templating = read_templating(arguments);
  Conversation conversation(arguments, load_model(arguments), decoding, templating);
  return arguments.prompt || arguments.file ? conversation.answer_once(message)
                                            : conversation.hold();
}

}  // namespace dtrans::cli
