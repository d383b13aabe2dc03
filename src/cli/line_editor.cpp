#include "cli/line_editor.h"

#ifdef DTRANS_HAS_EDITLINE
#include <histedit.h>
#include <unistd.h>

#include <clocale>
#include <memory>

#include "base/support/fail.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

class Editline {
 public:
  // Standard output may be a file, so the typing is shown on standard error.
  Editline() : editor_(el_init("dtrans", stdin, stderr, stderr)), history_(history_init()) {
    constexpr int kLinesKept = 1000;
    const auto prompt = [](EditLine* /*editor*/) { return kTypingPrompt; };
    history(history_, &event_, H_SETSIZE, kLinesKept);
    el_set(editor_, EL_HIST, history, history_);
    el_set(editor_, EL_EDITOR, "emacs");
    el_set(editor_, EL_PROMPT, +prompt);
    el_source(editor_, nullptr);
  }
  Editline(const Editline&) = delete;
  Editline& operator=(const Editline&) = delete;

  ~Editline() {
    el_end(editor_);
    history_end(history_);
  }

  std::optional<std::string> read() {
    // libedit would leave line mode only after showing the prompt, and lose a quick Ctrl-D.
    el_set(editor_, EL_PREP_TERM, 1);
    int count = 0;
    const char* const typed = el_gets(editor_, &count);
    throw_if_cancelled(terminal_monitor());
    if (typed == nullptr) return std::nullopt;
    std::string line = typed;
    if (line.ends_with('\n')) line.pop_back();
    if (!line.empty()) history(history_, &event_, H_ENTER, line.c_str());
    return line;
  }

 private:
  EditLine* editor_;
  History* history_;
  HistEvent event_{};
};

}  // namespace

LineEditor make_line_editor() {
  // All our text is UTF-8, and in any other locale libedit would drop what is not ASCII.
  if (::isatty(STDERR_FILENO) != 1 || std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr)
    return nullptr;
  return [editor = std::make_shared<Editline>()] { return editor->read(); };
}

}  // namespace dtrans::cli
#else
dtrans::cli::LineEditor dtrans::cli::make_line_editor() { return nullptr; }
#endif
