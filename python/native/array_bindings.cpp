#include "python/native/array_bindings.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/native/array.hpp"

namespace launchbench::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using kernels::Scalar;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;
using Way = kernels::Variation::Kind;

void bind_types(nb::module_& scope) {
  // By the names that NumPy and PyTorch have for them.
  nb::enum_<Scalar>{scope, "Scalar"}
      .value("bool", Scalar::b8)
      .value("int8", Scalar::i8)
      .value("uint8", Scalar::u8)
      .value("int16", Scalar::i16)
      .value("uint16", Scalar::u16)
      .value("int32", Scalar::i32)
      .value("uint32", Scalar::u32)
      .value("int64", Scalar::i64)
      .value("uint64", Scalar::u64)
      .value("float16", Scalar::f16)
      .value("bfloat16", Scalar::bf16)
      .value("float32", Scalar::f32)
      .value("float64", Scalar::f64)
      .value("float8_e4m3fn", Scalar::e4m3)
      .value("float8_e5m2", Scalar::e5m2);
  nb::enum_<Way>{scope, "Way"}
      .value("same", Way::same)
      .value("scaled", Way::scaled)
      .value("nudged", Way::nudged)
      .value("signed_wide", Way::signed_wide)
      .value("signed_narrow", Way::signed_narrow)
      .value("positive_wide", Way::positive_wide)
      .value("poisoned", Way::poisoned);
}

void bind_findings(nb::module_& scope) {
  using kernels::ArrayErrors;
  using kernels::ArrayFacts;
  nb::class_<ArrayFacts>{scope, "Facts"}
      .def_ro("not_finite", &ArrayFacts::not_finite)
      .def_ro("zeros", &ArrayFacts::zeros)
      .def_ro("fractions", &ArrayFacts::fractions)
      .def_ro("least", &ArrayFacts::least)
      .def_ro("most", &ArrayFacts::most)
      .def_ro("sum", &ArrayFacts::sum)
      .def_ro("sum_of_squares", &ArrayFacts::sum_of_squares);
  nb::class_<ArrayErrors>{scope, "Errors"}
      .def_ro("differing", &ArrayErrors::differing)
      .def_ro("unwritten", &ArrayErrors::unwritten)
      .def_ro("largest", &ArrayErrors::largest)
      .def_ro("largest_at", &ArrayErrors::largest_at)
      .def_ro("most_excess", &ArrayErrors::most_excess)
      .def_ro("most_ratio", &ArrayErrors::most_ratio)
      .def_ro("squared_errors", &ArrayErrors::squared_errors)
      .def_ro("squared_values", &ArrayErrors::squared_values);
}

// Python's atol only ever loosens the check, so it is added afterwards.
kernels::Allowance allowance_of(Scalar scalar, Scalar working_type, double spread,
                                std::optional<double> rtol, double atol) {
  const OutputTraits output{
      .scalar = scalar, .spread = spread, .wide_data = true, .working_type = working_type};
  kernels::Allowance allowance = allowance_for(output, {.relative = rtol.value_or(-1)});
  allowance.absolute = atol + (rtol == 0.0 ? 0 : smallest_step_of(scalar));
  return allowance;
}

void bind_tolerances(nb::module_& scope) {
  nb::class_<kernels::Allowance>{scope, "Allowance"}.def_ro("relative",
                                                            &kernels::Allowance::relative);
  scope.def("allowance_of", allowance_of, "scalar"_a, "working_type"_a, "spread"_a, "rtol"_a.none(),
            "atol"_a);
  scope.def("default_relative", default_relative, "scalar"_a);
  scope.def("growth_of_errors", growth_of_errors, "spread"_a, "first_spread"_a);
  scope.def("nudge_for", [](Scalar scalar) { return nudge_for(scalar, {}); }, "scalar"_a);
}

void bind_array(nb::module_& scope) {
  using State = std::tuple<Scalar, std::size_t, int, nb::bytes>;
  using Numbers = const std::vector<std::int64_t>&;
  nb::class_<Array>{scope, "Memory"}
      .def(nb::init<std::uintptr_t, Scalar, Numbers, Numbers, bool>(), "address"_a, "scalar"_a,
           "shape"_a, "byte_strides"_a, "is_on_device"_a)
      .def_prop_ro("scalar", &Array::scalar)
      .def_prop_ro("count", &Array::count)
      .def_prop_ro("bytes", &Array::bytes)
      .def_prop_ro("is_on_device", &Array::is_on_device)
      .def("copy", &Array::copy, Unlocked{})
      .def(
          "load",
          [](const Array& self, const Array& source, Way way, double amount, std::uint64_t seed) {
            self.load(source, {way, amount, seed});
          },
          "source"_a, "way"_a = Way::same, "amount"_a = 0, "seed"_a = 0, Unlocked{})
      .def("start_load", &Array::start_load, "source"_a, "stream"_a)
      .def("poison", &Array::poison, Unlocked{})
      .def("digest", &Array::digest, Unlocked{})
      .def("facts", &Array::facts, Unlocked{})
      .def("spread", &Array::spread, Unlocked{})
      .def("element", &Array::element, "index"_a)
      .def("no_response", &Array::no_response)
      .def("raise_response", &Array::raise_response, "up"_a, "down"_a, "share_of_the_slope"_a,
           "response"_a, Unlocked{})
      .def("errors_of", &Array::errors_of, "found"_a, "allowance"_a, "response"_a.none(),
           Unlocked{})
      .def("__getstate__",
           [](const Array& self) {
             const auto [scalar, count, device, content] = self.share();
             return State{scalar, count, device, nb::bytes{content.data(), content.size()}};
           })
      .def("__setstate__", [](Array& self, const State& state) {
        const auto& [scalar, count, device, content] = state;
        new (&self) Array{{scalar, count, device, {content.c_str(), content.size()}}};
      });
}

}  // namespace

void bind_arrays(nb::module_& scope) {
  bind_types(scope);
  bind_findings(scope);
  bind_tolerances(scope);
  bind_array(scope);
}

}  // namespace launchbench::python
