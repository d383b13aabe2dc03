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
    {ToolFormat::qwen_xml, true,
     "R\n</think>\n\n<tool_call>\n<function=f>\n<parameter=s>\n7\n</parameter>\n<parameter=n>\n7\n"
     "</parameter>\n<parameter=o>\n{\"a\": "
     "[null]}\n</parameter>\n<parameter=b>\nTrue\n</parameter>\n"
     "<parameter=t>\n 1 \"x\n\n</parameter>\n</function>\n</tool_call>\n"
     "<tool_call>\n<function=g>\n</function>\n</tool_call>",
     R"(R||f{"s": "7", "n": 7, "o": {"a": [null]}, "b": true, "t": " 1 \"x\n"}|g{})"},
    {ToolFormat::qwen_xml, false, "<tool_call><function=f><parameter=a>1</tool_call>",
     "|<tool_call><function=f><parameter=a>1</tool_call>"},
    {ToolFormat::gemma4, false,
     "<|channel>thought\nR\n<channel|><|tool_call>call:f{s:<|\"|>a\"}\n<|\"|>,o:{a:[1.5,true,None]}"
     "}"
     "<tool_call|><|tool_call>call:g{}<tool_call|>",
     R"(R||f{"s": "a\"}\n", "o": {"a": [1.5, true, null]}}|g{})"},
    {ToolFormat::gemma4, false, "<|tool_call>call:f{a:b}<tool_call|>",
     "|<|tool_call>call:f{a:b}<tool_call|>"},
    {ToolFormat::lfm2, false,
     R"(<|tool_call_start|>[f(s='it\'s "é"\n', l=[False, -2e3]), g()]<|tool_call_end|>Asked.)",
     R"(|Asked.|f{"s": "it's \"é\"\n", "l": [false, -2000.0]}|g{})"},
    {ToolFormat::lfm2, false, "<|tool_call_start|>[f(s='\\", "|<|tool_call_start|>[f(s='\\"},
    {ToolFormat::granite3, false,
     R"(<|tool_call|>[{"name": "f", "arguments": {"a": 1}}, {"name": "g", "arguments": {}}])",
     R"(||f{"a": 1}|g{})"},
});

TEST(ReplyParser, GivesTheSamePartsForPiecesOfAnySize) {
  for (const auto& [tools, starts_in_reasoning, text, parts] : kReplyCases) {
    for (std::size_t size = 1; size <= text.size(); ++size) {
      chat::ReplyParser parser(tools, starts_in_reasoning, {{"f", "s"}});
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

TEST(ReplyParser, ReadsAForcedCallInEveryFormat) {
  for (const ToolFormat format : {ToolFormat::hermes, ToolFormat::llama3, ToolFormat::qwen_xml,
                                  ToolFormat::gemma4, ToolFormat::lfm2, ToolFormat::granite3}) {
    const auto [before, after] = chat::text_around_arguments(format, "a.b:c");
    const std::string arguments = R"({"k": ["\"", 1]})";
    chat::ReplyParser parser(format, false);
    ChatReply reply = parser.push(std::string(before).append(arguments).append(after));
    chat::append(parser.finish(), reply);
    ASSERT_EQ(reply.tool_calls.size(), 1U) << before;
    EXPECT_EQ(reply.tool_calls[0].name + reply.tool_calls[0].arguments, "a.b:c" + arguments);
  }
}

TEST(ReplyParser, TakesEndlessNestingForContent) {
  chat::ReplyParser parser(ToolFormat::gemma4, false);
  parser.push("<|tool_call>call:f{a:" + std::string(100'000, '['));
  EXPECT_TRUE(parser.finish().tool_calls.empty());
}

TEST(ReplyParser, HoldsBackOnlyWhatMayBecomeATag) {
  chat::ReplyParser parser(ToolFormat::hermes, false);
  EXPECT_EQ(parser.push("<think>so far").reasoning, "so far");
  EXPECT_EQ(parser.push("</think>Yes, a <").content, "Yes, a");
  EXPECT_EQ(parser.push("b").content, " <b");
}

}  // namespace
}  // namespace dtrans::test
