#include "api/groups.hpp"

#include <string>
#include <utility>

#include "api/encoding.hpp"
#include "api/extents.hpp"
#include "api/request.hpp"
#include "api/values.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold {

std::shared_ptr<const core::Sequence> api::sequence_of(const View* on, const View* codes,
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

void api::set_sequence(PublicRequest& request, const std::optional<View>& on,
                       const std::optional<Groups>& by, bool sorts) {
  request.own_sequence =
      sequence_of(on ? &*on : nullptr, by ? &by->codes() : nullptr, by ? by->size() : 0, sorts);
  request.sequence = request.own_sequence.get();
}

void api::set_extent(PublicRequest& request, const Over& over, int rank) {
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

detail::Encoded::Encoded(const Dims& shape)
    : codes(core::zeros<std::int64_t>(View(nullptr, DType::uint8, shape).size())),
      view(codes, shape) {}

Groups::Groups(std::shared_ptr<const detail::Encoded> encoded) : encoded_(std::move(encoded)) {}

Groups Groups::from_keys(std::initializer_list<View> keys) {
  if (keys.size() == 0) core::fail("groups need at least one key");
  const View& first = *keys.begin();
  const auto groups = std::make_shared<detail::Encoded>(first.shape());
  const std::vector elements = api::encode(keys, nullptr, groups->codes.data(), false).elements;
  groups->count = std::ssize(elements);
  for (const View& key : keys) {
    const std::int64_t bytes = groups->count * size_of(key.dtype());
    std::byte* const values = groups->key_bytes.emplace_back(core::zeros<std::byte>(bytes)).data();
    api::take(key, elements, values);
    groups->keys.push_back(View::from_bytes(values, key.dtype(), {groups->count},
                                            {size_of(key.dtype())}, key.byte_order()));
  }
  groups->survey = api::survey_of(groups->view);
  return Groups(groups);
}

Groups Groups::from_codes(const View& codes, std::optional<std::int64_t> count) {
  const std::int64_t fewest = api::survey_of(codes)->largest_code + 1;
  api::check_groups(fewest, count.value_or(fewest));
  const auto groups = std::make_shared<detail::Encoded>(codes.shape());
  detail::sum_wrapping(codes, {groups->codes, codes.shape()}, {.axes = Axes::none()});
  groups->count = count.value_or(fewest);
  groups->survey = api::survey_of(groups->view);
  return Groups(groups);
}

std::int64_t Groups::size() const { return encoded_->count; }

const View& Groups::codes() const { return encoded_->view; }

std::span<const View> Groups::keys() const { return encoded_->keys; }

}  // namespace axisfold
