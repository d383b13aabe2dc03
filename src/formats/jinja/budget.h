// Bounds the work of one rendering, since a template comes with a stranger's model.
#pragma once

#include "formats/jinja/value.h"

namespace dtrans::jinja {

/// Each method throws once its limit is passed.
class Budget {
 public:
  /// One level of the interpreter's recursion, and one step.
  class Level {
   public:
    explicit Level(Budget& budget);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

  /// For an operation that reads or makes this many bytes.
  void spend(std::size_t bytes);
  void spend(const Arguments& arguments);

  /// Calls `elements_of`, and charges for the result.
  List elements(const Value& value);

 private:
  std::size_t steps_ = 0;
  std::size_t bytes_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace dtrans::jinja
