#include "base/support/json.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"
#include "helpers/checks.h"

namespace dtrans::test {
namespace {

using namespace std::string_literals;

TEST(Utf8, EncodesAndDecodesEachLength) {
  const std::vector<std::pair<char32_t, std::string>> cases = {
      {U'A', "A"}, {0xE9, "\xC3\xA9"}, {0x4F60, "\xE4\xBD\xA0"}, {0x1F44D, "\xF0\x9F\x91\x8D"}};
  for (const auto& [code_point, bytes] : cases) {
    std::string encoded;
    append_utf8(encoded, code_point);
    EXPECT_EQ(encoded, bytes);
    EXPECT_EQ(first_character(bytes + "x").code_point, code_point);
  }
}

TEST(Utf8, RefusesOverlongFormsSurrogatesAndStrayBytes) {
  for (const char* bad : {"ab\xC0\xAF", "ab\xE0\x80\xAF", "ab\xED\xA0\x80", "ab\xF4\x90\x80\x80",
                          "ab\x80", "ab\xE4\xBD"}) {
    EXPECT_TRUE(throws(ErrorKind::bad_input, "at offset 2", [&] { require_utf8(bad, "it"); }));
  }
}

// The lengths are those of Python's UnicodeDecodeError for the same bytes.
TEST(Utf8, AnInvalidSequenceIsAsLongAsItsMaximalSubpart) {
  const std::vector<std::pair<std::string, std::size_t>> cases = {
      {"\x80\x80", 1},      {"\xC0", 1},      {"\xC3!", 1},    {"\xE0\x9F", 1},
      {"\xE0\xA0!", 2},     {"\xED\xA0", 1},  {"\xF0\x8F", 1}, {"\xF4\x90", 1},
      {"\xF0\x9F\x91!", 3}, {"\xF4\x8F!", 2}, {"\xF5", 1}};
  for (const auto& [bytes, length] : cases) {
    EXPECT_EQ(first_character(bytes).status, Utf8Character::Status::invalid) << quote(bytes);
    EXPECT_EQ(first_character(bytes).length, length) << quote(bytes);
  }
  for (const char* cut : {"\xC3", "\xE0", "\xED", "\xED\x9F", "\xF0", "\xF4", "\xF0\x9F\x91"})
    EXPECT_EQ(first_character(cut).status, Utf8Character::Status::unfinished) << quote(cut);
}

TEST(Utf8, QuotingDisarmsTerminalEscapes) {
  EXPECT_EQ(quote("a\x1B[2J\xFF\xC3\xA9"), "'a\\x1B[2J\\xFF\xC3\xA9'");
  EXPECT_LT(quote(std::string(10000, 'x')).size(), 400U);
}

TEST(TextFile, ReadsEachUnicodeFormAlike) {
  const std::string text = "a\xF0\x9F\x91\x8D";
  EXPECT_EQ(decode_text("\xEF\xBB\xBF" + text, "f"), text);
  EXPECT_EQ(decode_text("\xFF\xFE\x61\0\x3D\xD8\x4D\xDC"s, "f"), text);
  EXPECT_EQ(decode_text("\xFE\xFF\0\x61\xD8\x3D\xDC\x4D"s, "f"), text);
}

TEST(TextFile, ReadsLongUtf16) {
  std::string bytes = "\xFF\xFE";
  std::string text;
  for (int count = 0; count < 5000; ++count) {
    bytes += "\x61\0\x3D\xD8\x4D\xDC"s;
    text += "a\xF0\x9F\x91\x8D";
  }
  EXPECT_EQ(decode_text(bytes, "f"), text);
}

TEST(TextFile, KeepsNulsOnlyInValidUtf8) {
  EXPECT_EQ(decode_text("h\0i"s, "f", Nuls::keep), "h\0i"s);
  EXPECT_TRUE(
      throws(ErrorKind::bad_input, "UTF-16", [] { decode_text("\0h\0\xE9"s, "f", Nuls::keep); }));
}

TEST(TextFile, NamesWhatItCannotRead) {
  EXPECT_TRUE(
      throws(ErrorKind::bad_input, "0xE9 at offset 3", [] { decode_text("caf\xE9!", "f"); }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "UTF-16", [] { decode_text("h\0i\0"s, "f"); }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "ends inside a character",
                     [] { decode_text("\xFF\xFE\x3D\xD8", "f"); }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "half a character",
                     [] { decode_text("\xFF\xFE\x4D\xDC", "f"); }));
}

TEST(TextFile, ConvertsLineEndsOnlyIfAllAreWindows) {
  std::string windows = "a\r\n\r\nb";
  EXPECT_TRUE(convert_windows_line_ends(windows));
  EXPECT_EQ(windows, "a\n\nb");
  for (std::string kept : {"a\r\nb\n", "a\rb\r\n", "a\nb", "ab"})
    EXPECT_FALSE(convert_windows_line_ends(kept));
}

TEST(Json, ErrorsNameTheFileAndThePath) {
  const Json root = Json::parse(R"({"a": {"b": [1, "two"]}})", "f.json");
  EXPECT_TRUE(throws(ErrorKind::bad_input, "'f.json': 'a.b.1' must be a whole number from 0 to 9",
                     [&] { return root["a"]["b"].elements()[1].whole(0, 9); }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "'a.c.d' must be a string, but is missing",
                     [&] { return root["a"]["c"]["d"].string(); }));
}

TEST(Json, RefusesDeepNestingAndRepeatedKeys) {
  EXPECT_TRUE(throws(ErrorKind::limit, "64", [] { Json::parse(std::string(100000, '['), "f"); }));
  EXPECT_TRUE(
      throws(ErrorKind::bad_input, "repeats", [] { Json::parse(R"({"a": 1, "a": 2})", "f"); }));
  EXPECT_EQ(Json::parse(R"({"a\":[": ":"})", "f")["a\":["].string(), ":");
}

}  // namespace
}  // namespace dtrans::test
