#include "formats/jinja/parser.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::jinja {
namespace {

constexpr std::size_t kDeepestSyntax = 150;

void require_shallow(std::size_t depth) {
  if (depth > kDeepestSyntax)
    fail(ErrorKind::limit, "it nests deeper than the limit of {}", kDeepestSyntax);
}

// Recursive descent, with Jinja's order of precedence.
class Parser {
 public:
  Parser(std::span<const Lexeme> lexemes, std::size_t& line) : rest_(lexemes), line_(line) {}

  Node whole() { return block({}); }

 private:
  using Kind = Node::Kind;
  using Words = std::initializer_list<std::string_view>;

  [[nodiscard]] bool sees(Lexeme::Kind kind) const { return rest_[0].kind == kind; }
  [[nodiscard]] bool sees(Words words, std::size_t ahead = 0) const {
    const Lexeme& it = rest_[std::min(ahead, rest_.size() - 1)];
    return (it.kind == Lexeme::Kind::name || it.kind == Lexeme::Kind::symbol) &&
           std::ranges::count(words, it.text) > 0;
  }

  std::string next() {
    const Lexeme& it = rest_[0];
    line_ = it.line;
    if (rest_.size() > 1) rest_ = rest_.subspan(1);
    return it.text;
  }

  bool take(std::string_view word) {
    const bool is_next = sees({word});
    if (is_next) next();
    return is_next;
  }

  [[noreturn]] void expected(std::string_view what) {
    const std::string found = sees(Lexeme::Kind::end) ? "the end" : quote(rest_[0].text);
    next();
    fail(ErrorKind::bad_input, "expected {}, but found {}", what, found);
  }

  void expect(std::string_view word) {
    if (!take(word)) expected(quote(word));
  }
  std::string expect(Lexeme::Kind kind, std::string_view what) {
    if (!sees(kind)) expected(what);
    return next();
  }
  std::string name() { return expect(Lexeme::Kind::name, "a name"); }
  void close() { expect(Lexeme::Kind::close, "the end of the tag"); }

  static void adopt(Node& parent, Node child) {
    parent.depth = std::max(parent.depth, child.depth + 1);
    require_shallow(parent.depth);
    parent.children.push_back(std::move(child));
  }

  template <class... Children>
  [[nodiscard]] Node make(Kind kind, std::string name, Children... children) const {
    Node node{.kind = kind, .name = std::move(name), .line = line_};
    (adopt(node, std::move(children)), ...);
    return node;
  }

  [[nodiscard]] Node literal(Value value) const {
    return {.value = std::move(value), .line = line_};
  }

  // Every cycle of the grammar passes through here.
  Node nested(Node (Parser::*rule)()) {
    require_shallow(++nesting_);
    Node node = (this->*rule)();
    --nesting_;
    return node;
  }

  // Statements.

  // Up to a statement that starts with one of `ends`, of which it takes only the "{%".
  Node block(Words ends) {
    Node node = make(Kind::block, "");
    while (!sees(Lexeme::Kind::end)) {
      if (sees(Lexeme::Kind::data)) {
        adopt(node, make(Kind::output, "", literal(Text(next()))));
        continue;
      }
      const bool is_output = sees(Lexeme::Kind::output);
      next();
      if (!is_output && sees(ends)) return node;
      adopt(node, is_output ? make(Kind::output, "", expressions()) : nested(&Parser::statement));
      close();
    }
    if (ends.size() > 0) expected(quote(*std::prev(ends.end())));
    return node;
  }

  Node body(Words ends) {
    close();
    return block(ends);
  }

  Node whole_body(std::string_view end) {
    Node node = body({end});
    next();
    return node;
  }

  Node statement() {
    const std::string word = name();
    if (word == "if") return branches();
    if (word == "for") return loop();
    if (word == "set") return assignment();
    if (word == "macro") return macro();
    if (word == "filter") return make(Kind::output, "", filtered_body("endfilter"));
    if (word == "break" || word == "continue") return make(Kind::jump, word);
    // transformers uses this only to mark the assistant's text for training.
    if (word == "generation") return whole_body("endgeneration");
    fail(ErrorKind::unsupported, "the tag {} is out of place, or dtrans lacks it", quote(word));
  }

  Node branches() {
    Node node = make(Kind::branches, "");
    for (std::string word = "if"; word != "endif"; word = next()) {
      const bool is_last = word == "else";
      adopt(node, is_last ? literal(true) : expression());
      adopt(node, is_last ? body({"endif"}) : body({"elif", "else", "endif"}));
    }
    return node;
  }

  Node target() {
    Node node = make(Kind::tuple, "");
    do {
      const bool is_group = take("(");
      adopt(node, is_group ? nested(&Parser::target) : make(Kind::variable, name()));
      if (is_group) expect(")");
    } while (take(","));
    return node.children.size() == 1 ? std::move(node.children[0]) : std::move(node);
  }

  Node loop() {
    Node node = make(Kind::loop, "", target());
    expect("in");
    adopt(node, disjunction());
    adopt(node, take("if") ? expression() : literal(true));
    adopt(node, body({"else", "endfor"}));
    adopt(node, next() == "else" ? whole_body("endfor") : make(Kind::block, ""));
    return node;
  }

  Node assignment() {
    Node assigned = target();
    if (take(".")) assigned = make(Kind::attribute, name(), std::move(assigned));
    Node node = make(Kind::assignment, "", std::move(assigned));
    if (take("=")) {
      adopt(node, expressions());
    } else {
      adopt(node,
            take("|") ? filtered_body("endset") : make(Kind::capture, "", whole_body("endset")));
    }
    return node;
  }

  // The filters are written before the block that is their operand.
  Node filtered_body(std::string_view end) {
    std::vector<Node> filters;
    do {
      filters.push_back(filter(literal({})));
    } while (take("|"));
    Node node = make(Kind::capture, "", whole_body(end));
    for (Node& it : filters) {
      require_shallow(it.depth = std::max(it.depth, node.depth + 1));
      it.children[0] = std::move(node);
      node = std::move(it);
    }
    return node;
  }

  Node macro() {
    Node node = make(Kind::macro, name());
    expect("(");
    separated(")", [&] {
      std::string parameter = name();
      adopt(node,
            make(Kind::keyword, std::move(parameter), take("=") ? expression() : literal({})));
    });
    adopt(node, whole_body("endmacro"));
    std::ranges::rotate(node.children, std::prev(node.children.end()));
    return node;
  }

  // Expressions, from the loosest to the tightest.

  template <class Read>
  void separated(std::string_view end, const Read& read_one) {
    while (!take(end)) {
      read_one();
      if (!sees({end})) expect(",");
    }
  }

  // With commas, a tuple.
  Node expressions() {
    Node first = expression();
    if (!sees({","})) return first;
    Node node = make(Kind::tuple, "", std::move(first));
    while (take(",") && !sees({")"}) && !sees(Lexeme::Kind::close)) adopt(node, expression());
    return node;
  }

  Node expression() { return nested(&Parser::choice); }

  Node choice() {
    Node node = disjunction();
    while (take("if")) {
      node = make(Kind::choice, "", disjunction(), std::move(node));
      adopt(node, take("else") ? expression() : literal({}));
    }
    return node;
  }

  Node left_to_right(Kind kind, Words operators, Node (Parser::*operand)()) {
    Node node = (this->*operand)();
    while (sees(operators)) {
      node = make(kind, next(), std::move(node));
      adopt(node, (this->*operand)());
    }
    return node;
  }

  Node disjunction() { return left_to_right(Kind::logical, {"or"}, &Parser::conjunction); }
  Node conjunction() { return left_to_right(Kind::logical, {"and"}, &Parser::negation); }
  Node negation() {
    return take("not") ? make(Kind::negation, "", nested(&Parser::negation)) : comparison();
  }

  // `a < b < c` is `a < b and b < c`.
  Node comparison() {
    constexpr std::size_t kDeepestRepeated = 4;  // Each repeat could double the tree.
    Node left = sum();
    std::optional<Node> all;
    while (true) {
      const bool is_negated = sees({"not"}) && sees({"in"}, 1) && take("not");
      if (!sees({"==", "!=", "<", "<=", ">", ">=", "in"})) break;
      Node node = make(Kind::binary, next(), std::move(left));
      adopt(node, sum());
      const Node& right = node.children[1];
      if (sees({"==", "!=", "<", "<=", ">", ">=", "in", "not"}) && right.depth > kDeepestRepeated)
        fail(ErrorKind::limit, "the middle of a chained comparison is too complex");
      left = right.depth > kDeepestRepeated ? Node() : right;
      if (is_negated) node = make(Kind::negation, "", std::move(node));
      all = all ? make(Kind::logical, "and", *std::move(all), std::move(node)) : std::move(node);
    }
    return all ? *std::move(all) : std::move(left);
  }

  Node sum() { return left_to_right(Kind::binary, {"+", "-"}, &Parser::concatenation); }
  Node concatenation() { return left_to_right(Kind::binary, {"~"}, &Parser::product); }
  Node product() { return left_to_right(Kind::binary, {"*", "/", "//", "%"}, &Parser::power); }
  Node power() { return left_to_right(Kind::binary, {"**"}, &Parser::filtered); }

  Node filtered() {
    Node node = signed_operand();
    while (sees({"|", "is"}))
      node = next() == "|" ? filter(std::move(node)) : test(std::move(node));
    return node;
  }

  Node signed_operand() {
    if (!sees({"-", "+"})) return with_postfixes(primary());
    Node node = make(Kind::binary, next(), literal(std::int64_t{0}));
    adopt(node, nested(&Parser::signed_operand));
    return node;
  }

  Node filter(Node operand) {
    Node node = make(Kind::filter, name(), std::move(operand));
    if (take("(")) arguments(node);
    return node;
  }

  // One argument needs no parentheses, as in `x is divisibleby 3`.
  Node test(Node operand) {
    const bool is_negated = take("not");
    Node node = make(Kind::test, name(), std::move(operand));
    const bool sees_operand = sees(Lexeme::Kind::name) || sees(Lexeme::Kind::string) ||
                              sees(Lexeme::Kind::number) || sees({"[", "{"});
    if (take("(")) {
      arguments(node);
    } else if (sees_operand && !sees({"else", "or", "and", "if"})) {
      adopt(node, with_postfixes(primary()));
    }
    return is_negated ? make(Kind::negation, "", std::move(node)) : std::move(node);
  }

  void arguments(Node& node) {
    separated(")", [&] {
      if (sees(Lexeme::Kind::name) && sees({"="}, 1)) {
        std::string keyword = next();
        next();
        adopt(node, make(Kind::keyword, std::move(keyword), expression()));
      } else {
        adopt(node, expression());
      }
    });
  }

  Node with_postfixes(Node node) {
    while (true) {
      if (take(".")) {
        node = sees(Lexeme::Kind::number) ? make(Kind::item, "", std::move(node), number())
                                          : make(Kind::attribute, name(), std::move(node));
      } else if (take("[")) {
        node = subscript(std::move(node));
      } else if (take("(")) {
        node = make(Kind::call, "", std::move(node));
        arguments(node);
      } else {
        return node;
      }
    }
  }

  Node subscript(Node object) {
    const auto bound = [&] { return sees({":", "]"}) ? literal(nullptr) : expression(); };
    Node node = make(Kind::item, "", std::move(object), bound());
    if (take(":")) {
      node.kind = Kind::slice;
      adopt(node, bound());
      adopt(node, take(":") ? bound() : literal(nullptr));
    }
    expect("]");
    return node;
  }

  Node number() {
    const std::string digits = next();
    if (const auto whole = parse_number<std::int64_t>(digits)) return literal(*whole);
    if (const auto real = parse_number<double>(digits)) return literal(*real);
    fail(ErrorKind::limit, "the number {} is out of range", quote(digits));
  }

  Node primary() {
    if (sees(Lexeme::Kind::number)) return number();
    if (sees(Lexeme::Kind::string)) {
      Text text;
      while (sees(Lexeme::Kind::string)) text.append(next());
      return literal(std::move(text));
    }
    if (take("true") || take("True")) return literal(true);
    if (take("false") || take("False")) return literal(false);
    if (take("none") || take("None")) return literal(nullptr);
    if (sees(Lexeme::Kind::name)) return make(Kind::variable, next());
    return bracketed();
  }

  Node bracketed() {
    Node node = make(Kind::tuple, "");
    if (take("(")) {
      if (!sees({")"})) node = expressions();
      expect(")");
    } else if (take("[")) {
      node.kind = Kind::list;
      separated("]", [&] { adopt(node, expression()); });
    } else if (take("{")) {
      node.kind = Kind::dict;
      separated("}", [&] {
        adopt(node, expression());
        expect(":");
        adopt(node, expression());
      });
    } else {
      expected("a value");
    }
    return node;
  }

  std::span<const Lexeme> rest_;
  std::size_t& line_;
  std::size_t nesting_ = 0;
};

}  // namespace

Node parse(std::span<const Lexeme> lexemes, std::size_t& line) {
  return Parser(lexemes, line).whole();
}

}  // namespace dtrans::jinja
