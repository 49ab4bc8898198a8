#include "api/request.hpp"

#include "api/encoding.hpp"
#include "api/groups.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"
#include "core/sequence.hpp"

namespace axisfold::api {

std::shared_ptr<const core::Sequence> sequence_of(const View* on, const View* codes,
                                                  std::int64_t groups, bool sorts) {
  if (on == nullptr && codes == nullptr) return nullptr;
  if (on == nullptr) return std::make_shared<const core::Sequence>(nullptr, codes, groups, sorts);
  core::check_real("on", on->dtype());
  core::check_input("on", *on);
  if (on->dtype() == DType::uint64 && !lies_between(*on, 0, INT64_MAX)) {
    core::fail("on holds an integer from 2^63 up: subtract an offset from it");
  }
  std::vector<std::int64_t> copy;
  const View wide =
      widened(*on, [&] { return (copy = core::zeros<std::int64_t>(on->size())).data(); });
  const View dense(wide.data(), core::is_float(on->dtype()) ? DType::float64 : DType::int64,
                   on->shape());
  return std::make_shared<const core::Sequence>(&dense, codes, groups, sorts);
}

void set_sequence(PublicRequest& request, const std::optional<View>& on,
                  const std::optional<Groups>& by, bool sorts) {
  request.own_sequence =
      sequence_of(on ? &*on : nullptr, by ? &by->codes() : nullptr, by ? by->size() : 0, sorts);
  request.sequence = request.own_sequence.get();
}

void set_extent(PublicRequest& request, const Over& over, int rank) {
  const auto set = [&]<class Kind>(const Kind& extent) {
    if constexpr (std::is_same_v<Kind, Groups>) {
      request.extent = core::Extent::of_groups(extent.size());
      request.tensors.inputs[core::Role::codes] = &extent.codes();
      request.survey = extent.encoded().survey.get();
    } else if constexpr (std::is_same_v<Kind, Window>) {
      set_sequence(request, extent.on, extent.by, true);
      request.extent = core::Extent::of(extent, request.sequence, request.listed_axes, rank);
    } else if constexpr (std::is_same_v<Kind, Prefix>) {
      set_sequence(request, std::nullopt, extent.by, false);
      request.extent = core::Extent::of(extent, request.sequence);
    } else if constexpr (std::is_same_v<Kind, Decay>) {
      set_sequence(request, extent.on, extent.by, false);
      request.extent = core::Extent::of(extent, request.sequence);
    }
  };
  std::visit(set, over);
}

}  // namespace axisfold::api
