#include <utility>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/parser.h"
#include "formats/jinja/template.h"

namespace dtrans::jinja {
namespace {

struct Scope {
  Variables variables;
  std::shared_ptr<Scope> outer;
};

Value range_of(const Arguments& given) {
  constexpr std::size_t kLongestRange = 100'000;  // As in Jinja's sandbox.
  const bool has_start = given.positional.size() > 1;
  const std::int64_t end = given.get(has_start ? 1 : 0, "").integer();
  const std::int64_t step = given.get(2, "", true).integer();
  if (step == 0) fail(ErrorKind::bad_input, "a range's step is zero");
  List numbers;
  for (std::int64_t at = has_start ? given.positional[0].integer() : 0;
       step > 0 ? at < end : at > end;) {
    if (numbers.size() == kLongestRange)
      fail(ErrorKind::limit, "a range is longer than the limit of {}", kLongestRange);
    numbers.emplace_back(at);
    if (__builtin_add_overflow(at, step, &at)) break;
  }
  given.budget.spend(numbers.size() * sizeof(Value));
  return numbers;
}

Value dict_of(const Arguments& given) {
  given.budget.spend(given);
  Dict dict = given.positional.empty() ? Dict() : given.positional[0].dict();
  for (const auto& [name, value] : given.named) dict.set(Text(name), value);
  return dict;
}

Value namespace_of(const Arguments& given) {
  const Value initial = dict_of(given);
  Value made = Value::variables();
  for (const auto& [name, value] : initial.dict().entries())
    made.members()[name.text().bytes()] = value;
  return made;
}

Value loop_variable(const List& elements, std::size_t index) {
  const std::size_t length = elements.size();
  Value loop = Value::variables();
  loop.members() = {{"index", index + 1},
                    {"index0", index},
                    {"revindex", length - index},
                    {"revindex0", length - index - 1},
                    {"first", index == 0},
                    {"last", index + 1 == length},
                    {"length", length}};
  if (index > 0) loop.members()["previtem"] = elements[index - 1];
  if (index + 1 < length) loop.members()["nextitem"] = elements[index + 1];
  return loop;
}

class Interpreter {
 public:
  Interpreter(Variables variables, std::size_t& line) : line_(line) {
    variables.try_emplace("range", Value::function(range_of));
    variables.try_emplace("dict", Value::function(dict_of));
    variables.try_emplace("namespace", Value::function(namespace_of));
    scope_ = std::make_shared<Scope>(Scope{std::move(variables), nullptr});
  }

  Text capture(const Node& block) {
    Text outer = std::exchange(output_, {});
    run(block);
    return std::exchange(output_, std::move(outer));
  }

 private:
  using Kind = Node::Kind;
  enum class Jump { none, to_next, out };

  // An error ends the whole rendering, so nothing needs to restore the scope then.
  std::shared_ptr<Scope> enter(std::shared_ptr<Scope> outer) {
    return std::exchange(scope_, std::make_shared<Scope>(Scope{{}, std::move(outer)}));
  }

  // A statement's value is undefined.
  Value run(const Node& node) {
    const Budget::Level level(budget_);
    line_ = node.line;
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Kind::literal: return node.value;
      case Kind::variable: return look_up(node.name);
      case Kind::list: return arguments_of(children).positional;
      case Kind::tuple: return Value::tuple(arguments_of(children).positional);
      case Kind::dict: return make_dict(children);
      case Kind::attribute: return attribute_of(run(children[0]), node.name);
      case Kind::item:
      case Kind::slice: return subscript(node);
      case Kind::call:
      case Kind::filter:
      case Kind::test: return call(node);
      case Kind::keyword: return run(children[0]);
      case Kind::negation: return !run(children[0]).is_true();
      case Kind::logical: return short_circuit(node);
      case Kind::binary: return binary(node);
      case Kind::choice: return run(children[run(children[0]).is_true() ? 1 : 2]);
      case Kind::capture: return capture(children[0]);
      case Kind::block: run_block(children); break;
      case Kind::output: write(run(children[0])); break;
      case Kind::branches: run_branch(children); break;
      case Kind::loop: run_loop(children); break;
      case Kind::assignment: assign(children[0], run(children[1])); break;
      case Kind::macro: define(node); break;
      case Kind::jump: jump_ = node.name == "break" ? Jump::out : Jump::to_next; break;
    }
    return {};
  }

  [[nodiscard]] Value look_up(const std::string& name) const {
    for (const Scope* scope = scope_.get(); scope != nullptr; scope = scope->outer.get()) {
      if (const auto found = scope->variables.find(name); found != scope->variables.end())
        return found->second;
    }
    return Value::undefined(name);
  }

  Arguments arguments_of(std::span<const Node> nodes) {
    Arguments arguments{budget_};
    for (const Node& node : nodes) {
      if (node.kind == Kind::keyword) {
        arguments.named.emplace_back(node.name, run(node));
      } else {
        arguments.positional.push_back(run(node));
      }
    }
    return arguments;
  }

  Value make_dict(std::span<const Node> nodes) {
    const List all = arguments_of(nodes).positional;
    Dict dict;
    for (std::size_t i = 0; i < all.size(); i += 2) {
      budget_.spend(all[i].weight());
      dict.set(all[i], all[i + 1]);
    }
    return dict;
  }

  // To find a character, a string is read from its start.
  Value subscript(const Node& node) {
    const List all = arguments_of(node.children).positional;
    budget_.spend(all[1].weight() + (all[0].is(Value::Type::text) ? all[0].weight() : 0));
    if (node.kind == Kind::item) return item_of(all[0], all[1]);
    Value part = slice_of(all[0], all[1], all[2], all[3]);
    if (part.is(Value::Type::list)) budget_.spend(part.list().size() * sizeof(Value));
    return part;
  }

  Value call(const Node& node) {
    const Value subject = run(node.children[0]);
    const Arguments arguments = arguments_of(std::span(node.children).subspan(1));
    line_ = node.line;
    if (node.kind == Kind::filter) return apply_filter(node.name, subject, arguments);
    if (node.kind == Kind::test) return apply_test(node.name, subject, arguments);
    return subject.call(arguments);
  }

  Value short_circuit(const Node& node) {
    Value left = run(node.children[0]);
    return left.is_true() == (node.name == "or") ? std::move(left) : run(node.children[1]);
  }

  Value binary(const Node& node) {
    const Value left = run(node.children[0]);
    const Value right = run(node.children[1]);
    Value result = apply_operator(node.name, left, right);
    budget_.spend(std::max(left.weight() + right.weight(), result.weight()));
    return result;
  }

  void write(const Value& value) {
    budget_.spend(value.weight());
    output_.append(to_text(value));
  }

  void run_block(std::span<const Node> statements) {
    for (const Node& statement : statements) {
      if (jump_ == Jump::none) run(statement);
    }
  }

  void run_branch(std::span<const Node> pairs) {
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      if (!run(pairs[i]).is_true()) continue;
      run(pairs[i + 1]);
      return;
    }
  }

  // What an iteration assigns does not outlive it, which is why templates use namespaces.
  void run_loop(std::span<const Node> parts) {
    const Node& target = parts[0];
    List elements = budget_.elements(run(parts[1]));
    const std::shared_ptr<Scope> outer = enter(scope_);
    std::erase_if(elements, [&](const Value& element) {
      assign(target, element);
      return !run(parts[2]).is_true();
    });
    for (std::size_t index = 0; index < elements.size(); ++index) {
      enter(outer);
      assign(target, elements[index]);
      scope_->variables["loop"] = loop_variable(elements, index);
      run(parts[3]);
      if (std::exchange(jump_, Jump::none) == Jump::out) break;
    }
    scope_ = outer;
    if (elements.empty()) run(parts[4]);
  }

  void assign(const Node& target, const Value& value) {
    if (target.kind == Kind::variable) {
      scope_->variables[target.name] = value;
    } else if (target.kind == Kind::attribute) {
      if (value.is(Value::Type::variables))
        fail(ErrorKind::unsupported, "a namespace cannot be kept in another");
      run(target.children[0]).members()[target.name] = value;
    } else {
      const List parts = budget_.elements(value);
      if (parts.size() != target.children.size()) {
        fail(ErrorKind::bad_input, "{} values cannot be unpacked into {} names", parts.size(),
             target.children.size());
      }
      for (std::size_t i = 0; i < parts.size(); ++i) assign(target.children[i], parts[i]);
    }
  }

  // The scope holds the macro, so the macro must not own the scope.
  void define(const Node& macro) {
    const auto body = [this, &macro, home = std::weak_ptr(scope_)](const Arguments& given) {
      const std::shared_ptr<Scope> caller = enter(home.lock());
      for (std::size_t place = 0; place + 1 < macro.children.size(); ++place) {
        const Node& parameter = macro.children[place + 1];
        budget_.spend(given.named.size() * sizeof(Value));
        Value value = given.get(place, parameter.name, run(parameter));
        scope_->variables[parameter.name] = std::move(value);
      }
      Value result = capture(macro.children[0]);
      scope_ = caller;
      return result;
    };
    scope_->variables[macro.name] = Value::function(body);
  }

  std::size_t& line_;
  Budget budget_;
  std::shared_ptr<Scope> scope_;
  Text output_;
  Jump jump_ = Jump::none;
};

template <class Work>
auto naming_the_line(const Work& work) {
  std::size_t line = 1;
  try {
    return work(line);
  } catch (const Error& error) {
    fail(error.kind(), "the chat template, on line {}: {}", line, error.what());
  }
}

}  // namespace

Template::Template(std::string_view source) {
  constexpr std::size_t kLongestSource = 1 << 20;
  if (source.size() > kLongestSource)
    fail(ErrorKind::limit, "the chat template is longer than the limit of 1 MiB");
  require_utf8(source, "the chat template");
  root_ = naming_the_line([&](std::size_t& line) {
    return std::make_shared<const Node>(parse(tokenize(source, line), line));
  });
}

Text Template::render(Variables variables) const {
  return naming_the_line(
      [&](std::size_t& line) { return Interpreter(std::move(variables), line).capture(*root_); });
}

}  // namespace dtrans::jinja
