// Puts the values of axes into C++ text: a macro's value, or a kernel's name.
#pragma once

#include <set>
#include <string>

#include "tune/job/expression.hpp"

namespace launchbench::tune {

/// An expression of axes becomes its value. In any other text, so does each template argument,
/// however deeply nested, and each axis that stands as a word. Throws UsageError.
std::string substitute(const Expression& text, const Scope& scope);
/// The axes that `substitute` would use. It evaluates nothing.
std::set<std::string> axes_in(const Expression& text, const Scope& scope);

/// A compiler flag with each {axis} replaced, and also its value where that is an expression of
/// axes, as in -maxrregcount=regs.
std::string substitute_in_flag(const std::string& flag, const Scope& scope);
std::set<std::string> axes_in_flag(const std::string& flag, const Scope& scope);

}  // namespace launchbench::tune
