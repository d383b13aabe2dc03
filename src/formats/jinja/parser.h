// A template's syntax tree.
#pragma once

#include <span>

#include "formats/jinja/lexer.h"
#include "formats/jinja/value.h"

namespace dtrans::jinja {

struct Node {
  /// Each comment lists the children.
  enum class Kind {
    // Expressions.
    literal,
    variable,
    list,       ///< The elements.
    tuple,      ///< The same.
    dict,       ///< A key, its value, and so on.
    attribute,  ///< The object.
    item,       ///< The object and the key.
    slice,      ///< The object, the start, the end and the step.
    call,       ///< The function, and then the arguments.
    filter,     ///< The operand, and then the arguments.
    test,       ///< The same.
    keyword,    ///< An argument's value, or a parameter's default.
    negation,   ///< The operand of `not`.
    logical,    ///< The operands of `and` or `or`.
    binary,     ///< The operands.
    choice,     ///< The condition, the value if it holds, and the value if not.
    capture,    ///< A block, whose output is the value.
    // Statements.
    block,
    output,      ///< The value.
    branches,    ///< A condition, its block, and so on.
    loop,        ///< The target, the elements, the condition, the body, and the `else` block.
    assignment,  ///< The target and the value.
    macro,       ///< The body, and then the parameters.
    jump,        ///< `break` or `continue`.
  };

  Kind kind = Kind::literal;
  std::string name = {};  ///< For an operator, its symbol.
  std::vector<Node> children = {};
  Value value = {};
  std::size_t line = 0;
  std::size_t depth = 0;
};

/// Returns a block. `line` follows the work, so that the caller can place an error.
Node parse(std::span<const Lexeme> lexemes, std::size_t& line);

}  // namespace dtrans::jinja
