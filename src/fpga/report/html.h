// The parts that every page has. A page has no script, and loads nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dtrans/estimate.h"

namespace dtrans::page {

/// Anyone's text, as text. Every other string here is markup.
std::string escape(std::string_view text);

/// Three figures or more, with commas.
std::string number(double value);
std::string number(const std::optional<Range>& range);
std::string percent(double share);

std::string tile(std::string_view label, std::string_view figure, std::string_view unit);
std::string section(std::string_view title, std::string_view note, std::string_view body);

using Cells = std::vector<std::string>;
/// The first row is the heading.
std::string table(const std::vector<Cells>& rows);

/// A colour of the palette, as CSS.
std::string colour(std::size_t index);
std::string key(std::string_view label, std::string_view paint);

/// Under a heading that says what was modelled.
std::string document(std::string_view kind, const Estimate& of, std::string_view body);

}  // namespace dtrans::page
