#pragma once

// Small stand-ins for the graph engine's definitions and contexts, under the vendor's names. They
// keep what the package tells them, in members that tests read.

#include <any>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace fe {
struct PlatFormInfos;
}

namespace ge {

using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
enum DataType {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_DOUBLE = 11,
  DT_BOOL = 12,
  DT_BF16 = 27
};
enum Format { FORMAT_ND = 2 };

}  // namespace ge

namespace gert {

/// Null past the end, as the vendor's getters are.
template <class List>
auto* element_at(List& list, size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

struct Shape {
  [[nodiscard]] size_t GetDimNum() const { return dims.size(); }
  [[nodiscard]] int64_t GetDim(size_t index) const { return dims.at(index); }
  void SetDimNum(size_t count) { dims.resize(count); }
  void SetDim(size_t index, int64_t size) { dims.at(index) = size; }

  std::vector<int64_t> dims;
};

/// Both an input's StorageShape and its description.
struct Input {
  [[nodiscard]] const Shape& GetStorageShape() const { return shape; }
  [[nodiscard]] ge::DataType GetDataType() const { return dtype; }

  ge::DataType dtype;
  Shape shape;
};

struct IntList {
  [[nodiscard]] const int64_t* GetData() const { return values.data(); }
  [[nodiscard]] size_t GetSize() const { return values.size(); }

  std::vector<int64_t> values;
};

struct RuntimeAttrs {
  /// Null for the wrong type too, where the vendor's would misread it.
  template <class T>
  [[nodiscard]] const T* GetAttrPointer(size_t index) const {
    return std::any_cast<T>(element_at(values, index));
  }
  [[nodiscard]] const IntList* GetListInt(size_t index) const {
    return GetAttrPointer<IntList>(index);
  }

  std::vector<std::any> values;
};

struct Node {
  [[nodiscard]] const RuntimeAttrs* GetAttrs() const { return &attributes; }

  std::vector<Input> inputs;
  RuntimeAttrs attributes;
};

struct InferShapeContext : Node {
  [[nodiscard]] const Shape* GetInputShape(size_t index) const {
    return index < inputs.size() ? &inputs[index].shape : nullptr;
  }
  Shape* GetOutputShape(size_t index) { return element_at(outputs, index); }

  std::vector<Shape> outputs;
};

struct InferDataTypeContext : Node {
  [[nodiscard]] ge::DataType GetInputDataType(size_t index) const { return inputs.at(index).dtype; }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) {
    outputs.at(index) = dtype;
    return ge::GRAPH_SUCCESS;
  }

  std::vector<ge::DataType> outputs;
};

struct TilingContext : Node {
  [[nodiscard]] const Input* GetInputShape(size_t index) const { return element_at(inputs, index); }
  [[nodiscard]] const Input* GetInputDesc(size_t index) const { return element_at(inputs, index); }
  [[nodiscard]] fe::PlatFormInfos* GetPlatformInfo() const { return platform; }
  template <class T>
  T* GetTilingData() {
    data.resize(sizeof(T));
    return reinterpret_cast<T*>(data.data());
  }
  size_t* GetWorkspaceSizes(size_t count) { return count == 1 ? &workspace_bytes : nullptr; }
  ge::graphStatus SetBlockDim(uint32_t value) { return set(blocks, value); }
  ge::graphStatus SetTilingKey(uint64_t value) { return set(key, value); }
  ge::graphStatus SetScheduleMode(uint32_t value) { return set(schedule_mode, value); }

  static ge::graphStatus set(int& field, uint64_t value) {
    field = static_cast<int>(value);
    return ge::GRAPH_SUCCESS;
  }

  fe::PlatFormInfos* platform = nullptr;
  std::vector<uint8_t> data = {};
  size_t workspace_bytes = 0;
  int blocks = 0;
  int key = -1;
  int schedule_mode = 0;
};

}  // namespace gert

namespace ops {

enum Option { OPTIONAL = 1, REQUIRED = 2 };

/// Defines a setter that keeps its argument in `field`, and returns the object.
// NOLINTBEGIN(bugprone-macro-parentheses): it expands to a declaration
#define AXISFOLD_SETTER(Name, Type, field) \
  auto& Name(Type value) {                 \
    (field) = std::move(value);            \
    return *this;                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

struct OpParamDef {
  std::string name;
  Option need = OPTIONAL;
  std::vector<ge::DataType> dtypes = {};
  std::vector<ge::Format> formats = {};
  std::vector<ge::Format> unknown_shape_formats = {};

  AXISFOLD_SETTER(ParamType, Option, need)
  AXISFOLD_SETTER(DataType, std::vector<ge::DataType>, dtypes)
  AXISFOLD_SETTER(Format, std::vector<ge::Format>, formats)
  AXISFOLD_SETTER(UnknownShapeFormat, std::vector<ge::Format>, unknown_shape_formats)
  OpParamDef& AutoContiguous() { return *this; }
};

struct OpAttrDef {
  std::string name;
  Option need = REQUIRED;
  std::any preset = {};

  AXISFOLD_SETTER(AttrType, Option, need)
  AXISFOLD_SETTER(Bool, bool, preset)
  AXISFOLD_SETTER(Int, int64_t, preset)
  AXISFOLD_SETTER(Float, float, preset)
  OpAttrDef& ListInt() { return *this; }
  OpAttrDef& ListInt(std::vector<int64_t> values) {
    preset = gert::IntList{std::move(values)};
    return *this;
  }
};

struct Tensors {
  OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }

  std::deque<OpParamDef> inputs;
  std::deque<OpParamDef> outputs;
};

struct OpAICoreConfig : Tensors {
  bool static_from_dynamic = false;
  bool dynamic_shape = false;
  bool dynamic_rank = false;

  AXISFOLD_SETTER(DynamicCompileStaticFlag, bool, static_from_dynamic)
  AXISFOLD_SETTER(DynamicShapeSupportFlag, bool, dynamic_shape)
  AXISFOLD_SETTER(DynamicRankSupportFlag, bool, dynamic_rank)
};

template <class Context>
using Entry = ge::graphStatus (*)(Context*);

struct OpAICoreDef {
  Entry<gert::TilingContext> tile = nullptr;
  std::map<std::string, OpAICoreConfig> configs;

  AXISFOLD_SETTER(SetTiling, Entry<gert::TilingContext>, tile)
  void AddConfig(const char* soc, OpAICoreConfig& config) { configs[soc] = config; }
};

struct OpDef : Tensors {
  explicit OpDef(const char* /*type*/) {}

  std::deque<OpAttrDef> attributes;
  Entry<gert::InferShapeContext> infer_shape = nullptr;
  Entry<gert::InferDataTypeContext> infer_dtype = nullptr;
  OpAICoreDef core;

  OpAttrDef& Attr(const char* name) { return attributes.emplace_back(OpAttrDef{name}); }
  AXISFOLD_SETTER(SetInferShape, Entry<gert::InferShapeContext>, infer_shape)
  AXISFOLD_SETTER(SetInferDataType, Entry<gert::InferDataTypeContext>, infer_dtype)
  OpAICoreDef& AICore() { return core; }
};

#undef AXISFOLD_SETTER

inline std::map<std::string, OpDef>& registry() {
  static std::map<std::string, OpDef> definitions;
  return definitions;
}

}  // namespace ops

#define OP_ADD(Type) \
  static const bool k##Type##IsAdded = ::ops::registry().emplace(#Type, Type(#Type)).second
