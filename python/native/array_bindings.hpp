#pragma once

#include <nanobind/nanobind.h>

namespace launchbench::python {

/// Arrays, and the tolerances by which they are compared.
void bind_arrays(nanobind::module_& scope);

}  // namespace launchbench::python
