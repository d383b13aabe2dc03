// A reply's parts, however its text is cut.
#include "formats/chat/reply_parser.h"

#include <gtest/gtest.h>

namespace dtrans::test {
namespace {

using chat::ToolFormat;

struct ReplyCase {
  ToolFormat tools;
  bool starts_in_reasoning;
  std::string_view text;
  std::string_view parts;  // Reasoning, content and each call, with bars between them.
};

constexpr auto kReplyCases = std::to_array<ReplyCase>({
    {ToolFormat::none, false, " plain <think> text\n", "| plain <think> text\n"},
    {ToolFormat::none, false, " <thin", "| <thin"},
    {ToolFormat::none, false, "<think>\na </b>\n</think>\n\nYes. ", "a </b>|Yes. "},
    {ToolFormat::none, true, "\ncut short </thi", "cut short </thi|"},
    {ToolFormat::none, false, "<tool_call>{}</tool_call>", "|<tool_call>{}</tool_call>"},
    {ToolFormat::hermes, false, "a <tool_ \n", "|a <tool_ \n"},
    {ToolFormat::hermes, true,
     "<tool_call>?</think>Both.\n<tool_call>\n{\"name\": \"f\", \"arguments\": {\"b\": 1, "
     "\"a\":[]}}\n"
     "</tool_call>\n<tool_call>{\"arguments\": {}, \"name\": \"g\"}</tool_call>\n",
     R"(<tool_call>?|Both.|f{"b": 1, "a": []}|g{})"},
    {ToolFormat::hermes, false,
     R"(<tool_call>{"name": "f", "arguments": {"s": "</tool_call>"}}</tool_call>)",
     R"(||f{"s": "</tool_call>"})"},
    {ToolFormat::hermes, false, R"(<tool_call>{"name": "f", "arguments": {}})", "||f{}"},
    {ToolFormat::hermes, false, R"(So <tool_call>{"name": oops}</tool_call>!)",
     R"(|So <tool_call>{"name": oops}</tool_call>!)"},
    {ToolFormat::llama3, false, R"( {"name": "f", "parameters": {"a": 1.5}})", R"(||f{"a": 1.5})"},
    {ToolFormat::llama3, false, R"(<|python_tag|>{"name": "f", "parameters": {}})", "||f{}"},
    {ToolFormat::llama3, false, R"({"name": "Ada"})", R"(|{"name": "Ada"})"},
    {ToolFormat::llama3, false, "<|p {", "|<|p {"},
});

TEST(ReplyParser, GivesTheSamePartsForPiecesOfAnySize) {
  for (const auto& [tools, starts_in_reasoning, text, parts] : kReplyCases) {
    for (std::size_t size = 1; size <= text.size(); ++size) {
      chat::ReplyParser parser(tools, starts_in_reasoning);
      ChatReply reply;
      for (std::size_t at = 0; at < text.size(); at += size)
        chat::append(parser.push(text.substr(at, size)), reply);
      chat::append(parser.finish(), reply);
      std::string found = reply.reasoning + "|" + reply.content;
      for (const ToolCall& call : reply.tool_calls) found += "|" + call.name + call.arguments;
      ASSERT_EQ(found, parts) << "in pieces of " << size;
    }
  }
}

TEST(ReplyParser, HoldsBackOnlyWhatMayBecomeATag) {
  chat::ReplyParser parser(ToolFormat::hermes, false);
  EXPECT_EQ(parser.push("<think>so far").reasoning, "so far");
  EXPECT_EQ(parser.push("</think>Yes, a <").content, "Yes, a");
  EXPECT_EQ(parser.push("b").content, " <b");
}

}  // namespace
}  // namespace dtrans::test
