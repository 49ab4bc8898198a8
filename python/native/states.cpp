#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "api/complex.hpp"
#include "api/state.hpp"
#include "axisfold/moments.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "core/checks.hpp"
#include "forks.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

using namespace nb::literals;
using api::State;

/// Merging or finishing a state takes about as long as reading this many elements.
constexpr std::int64_t kElementsPerState = 16;

std::int64_t work_of(const Dims& shape) { return kElementsPerState * core::element_count(shape); }

/// `Moments` that Python's threads may share. Large steps run without the GIL, under a lock. A
/// child of `fork` finds it unlocked, and as it was before or after each change.
class SharedMoments {
 public:
  explicit SharedMoments(Moments moments) : moments_(std::move(moments)) {}

  void update(nb::handle chunk, nb::handle where, nb::handle weights) {
    const View input = input_view("chunk", chunk);
    Selection selection;
    if (!where.is_none()) selection.where = input_view("where", where);
    if (!weights.is_none()) selection.weights = input_view("weights", weights);
    locked(
        [&](ReleaseIfLarge& /*gil*/) {
          NoFork no_fork;
          if (input.size() >= ReleaseIfLarge::kMinElements) no_fork.allow_at_polls();
          moments_.update(input, selection);
        },
        input.size());
  }

  void merge(SharedMoments& other) {
    if (&other == this) return locked([&](ReleaseIfLarge& gil) { merge_in(moments_, gil); });
    ReleaseIfLarge gil(0);
    std::unique_lock ours(mutex_.get(), std::defer_lock);
    std::unique_lock theirs(other.mutex_.get(), std::defer_lock);
    if (std::try_lock(ours, theirs) != -1) {
      gil.release();
      std::lock(ours, theirs);
    }
    merge_in(other.moments_, gil);
  }

  /// A new array, which `fill(moments, output)` writes.
  template <class Fill>
  nb::object statistic(DType dtype, const Fill& fill) {
    // NumPy allocates only under the GIL. Another thread's first update may change the shape
    // meanwhile, but it changes only once.
    for (;;) {
      const Dims shape = locked([&](ReleaseIfLarge& /*gil*/) { return moments_.shape(); });
      nb::object array = new_array(shape, element_type(dtype, nb::none()));
      const MutableView output = output_view("out", array);
      const auto fill_if_it_fits = [&](ReleaseIfLarge& /*gil*/) {
        if (moments_.shape() != shape) return false;
        fill(moments_, output);
        return true;
      };
      if (locked(fill_if_it_fits, work_of(shape))) return unwrap_scalar(std::move(array));
    }
  }

  MomentsOptions options() {
    return locked([&](ReleaseIfLarge& /*gil*/) { return moments_.options(); });
  }

  nb::bytes to_bytes() {
    const std::vector<std::byte> bytes = locked([&](ReleaseIfLarge& gil) {
      gil.release_if_large(work_of(moments_.shape()));
      return moments_.to_bytes();
    });
    return nb::bytes(bytes.data(), bytes.size());
  }

 private:
  /// No thread waits for the lock while it holds the GIL.
  template <class Step>
  std::invoke_result_t<Step, ReleaseIfLarge&> locked(const Step& step, std::int64_t elements = 0) {
    ReleaseIfLarge gil(elements);
    std::unique_lock lock(mutex_.get(), std::try_to_lock);
    if (!lock) {
      gil.release();
      lock.lock();
    }
    return step(gil);
  }

  void merge_in(const Moments& other, ReleaseIfLarge& gil) {
    gil.release_if_large(work_of(other.shape()));
    const NoFork no_fork;
    moments_.merge(other);
  }

  // A signal handler may run in the middle of an update, and read the state from before it.
  MutexPerProcess mutex_;
  Moments moments_;
};

void bind_moments(nb::module_& module) {
  nb::class_<SharedMoments>(module, "Moments")
      .def(
          "__init__",
          [](SharedMoments* self, nb::handle axis, bool skip_nan) {
            new (self) SharedMoments(Moments({parse_axes(axis), skip_nan}));
          },
          "axis"_a.none(), "skip_nan"_a)
      .def("__init__",
           [](SharedMoments* self, const nb::bytes& stored) {
             const std::span bytes(static_cast<const std::byte*>(stored.data()), stored.size());
             const ReleaseIfLarge release(std::ssize(bytes));
             new (self) SharedMoments(Moments::from_bytes(bytes));
           })
      .def("update", &SharedMoments::update, "chunk"_a, "where"_a = nb::none(),
           "weights"_a = nb::none())
      .def("merge", &SharedMoments::merge)
      .def("count",
           [](SharedMoments& self) {
             return self.statistic(DType::int64, std::mem_fn(&Moments::count));
           })
      .def("weight",
           [](SharedMoments& self) {
             return self.statistic(DType::float64, std::mem_fn(&Moments::weight));
           })
      .def("mean",
           [](SharedMoments& self) {
             return self.statistic(DType::float64, std::mem_fn(&Moments::mean));
           })
      .def("spread",
           [](SharedMoments& self, double correction, bool root) {
             return self.statistic(
                 DType::float64, [&](const Moments& moments, const MutableView& out) {
                   root ? moments.std(out, correction) : moments.var(out, correction);
                 });
           })
      .def("options",
           [](SharedMoments& self) {
             const auto [axes, skip_nan] = self.options();
             const std::vector list(axes.list().begin(), axes.list().end());
             return nb::make_tuple(axes.is_all() ? nb::none() : nb::cast(list), skip_nan);
           })
      .def("to_bytes", &SharedMoments::to_bytes);
}

core::Problem state_problem(Call& call, nb::handle dtype) {
  call.request.destination = core::Destination::state;
  call.request.result = call.result_type(0, dtype).dtype;
  return core::Problem(call.request);
}

// Python cannot change a `State`, so Dask's tasks may share them without a lock.

State state_of(std::string_view name, nb::handle x, nb::handle axis, nb::handle dtype,
               double correction, nb::handle extras) {
  Call call(name, x, parse_axes(axis), true, correction, extras);
  const core::Problem problem = state_problem(call, dtype);
  const ReleaseIfLarge release(call.work());
  State state = api::needs_real_form(call.request)
                    ? State(core::Problem(api::as_real(call.request).request))
                    : State(problem);
  state.shrink();
  return state;
}

State merged(const std::vector<const State*>& states) {
  const ReleaseIfLarge release(work_of(states.at(0)->shape()));
  State total(*states[0]);
  for (const State* other : std::span(states).subspan(1)) total.merge(*other);
  total.shrink();
  return total;
}

State gathered(const std::vector<const State*>& states,
               const std::vector<std::vector<std::int64_t>>& places, std::int64_t groups) {
  const ReleaseIfLarge release(std::max(work_of(states.at(0)->shape()), groups));
  State total = State::gathered(states, places, groups);
  total.shrink();
  return total;
}

void finish_into(const State& state, int result, nb::handle out, nb::handle has_value) {
  const core::Results& results = state.signature().row().results;
  if (result < 0 || result >= results.size()) {
    core::fail("there is no result " + std::to_string(result));
  }
  const MutableView output = output_view("out", out);
  const MutableView flags = has_value.is_none() ? output : output_view("has_value", has_value);
  const MutableView* optional_flags = has_value.is_none() ? nullptr : &flags;
  const ReleaseIfLarge release(work_of(state.shape()));
  state.finish(results[result], state.signature().scalars.correction, output, optional_flags);
}

// This form only travels between the processes of one cluster. It is not for storage.
nb::tuple pack(State state) {
  state.expand();
  static_assert(std::is_trivially_copyable_v<core::Signature>);
  nb::list fields;
  for (int i = 0; i < state.fields(); ++i) {
    fields.append(nb::bytes(state.field(i).data(), state.field(i).size()));
  }
  return nb::make_tuple(AXISFOLD_VERSION, nb::bytes(&state.signature(), sizeof(core::Signature)),
                        std::vector(state.shape().begin(), state.shape().end()), state.terms(),
                        fields);
}

void copy_exactly(nb::handle from, std::span<std::byte> to) {
  const auto bytes = nb::cast<nb::bytes>(from);
  if (bytes.size() != to.size()) core::fail("a state from another process is damaged");
  if (!to.empty()) std::memcpy(to.data(), bytes.data(), to.size());
}

void unpack(State& self, const nb::tuple& packed) {
  if (!nb::str(AXISFOLD_VERSION).equal(packed[0])) {
    core::fail(
        "a state comes from a process with another version of axisfold than " AXISFOLD_VERSION);
  }
  core::Signature signature{};
  copy_exactly(packed[1], std::as_writable_bytes(std::span(&signature, 1)));
  State state(signature, nb::cast<std::vector<std::int64_t>>(packed[2]));
  state.set_terms(nb::cast<std::int64_t>(packed[3]));
  if (nb::cast<nb::bytes>(packed[4][0]).size() > 0) state.keep_counts();
  for (int i = 0; i < state.fields(); ++i) copy_exactly(packed[4][i], state.field(i));
  state.shrink();
  new (&self) State(std::move(state));
}

void bind_state(nb::module_& module) {
  nb::class_<State>(module, "State")
      .def_static("of", state_of, "name"_a, "x"_a, "axis"_a.none(), "dtype"_a.none(),
                  "correction"_a, "extras"_a.none())
      .def_static("merged", merged)
      .def_static("gathered", gathered)
      .def("finish_into", finish_into, "result"_a, "out"_a, "has_value"_a = nb::none())
      .def_prop_ro("nbytes",
                   [](const State& self) {
                     std::size_t bytes = 0;
                     for (int i = 0; i < self.fields(); ++i) bytes += self.field(i).size();
                     return bytes;
                   })
      .def_prop_ro("results",
                   [](const State& self) { return result_names(self.signature().row()); })
      .def("__getstate__", pack)
      .def("__setstate__", unpack);
}

}  // namespace

void bind_states(nb::module_& module) {
  bind_moments(module);
  bind_state(module);
}

}  // namespace axisfold::python
