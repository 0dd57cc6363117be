/* The C ABI between omc and its plugins. Include omc/plugin.h, which includes this.
 *
 * Within one ABI version, structures only grow at their ends, and each opens with its size, so a plugin built against
 * this header keeps working.
 *
 * omc copies what it is handed during the call. What omc hands out is valid until the callback returns. A callback's
 * result must follow from its context alone, since omc calls it once for all nodes that look the same.
 */
#ifndef OMC_PLUGIN_ABI_H
#define OMC_PLUGIN_ABI_H

#include <stddef.h>
#include <stdint.h>

#define OMC_PLUGIN_ABI_VERSION 1
#define OMC_PLUGIN_EXPORT __attribute__((visibility("default")))
/* In place of a stream, token or workspace: the call failed. */
#define OMC_INVALID UINT32_MAX
/* An operator can read the values of a constant input of up to this many bytes. */
#define OMC_MOST_CONSTANT_BYTES 65536

#ifdef __cplusplus
extern "C" {
#endif

enum { OMC_SUCCESS = 0, OMC_FAILURE = 1 };
enum { OMC_CORE_DEFAULT, OMC_CORE_AIC, OMC_CORE_AIV, OMC_CORE_MIX, OMC_CORE_AICPU };
enum { OMC_ARG_INPUT, OMC_ARG_OUTPUT, OMC_ARG_WORKSPACE, OMC_ARG_VALUE, OMC_ARG_TILING, OMC_ARG_SYNC_ADDRESS };
enum { OMC_ARG_READ_ONLY = 1 };
enum { OMC_ATTR_OTHER, OMC_ATTR_INTS, OMC_ATTR_FLOATS, OMC_ATTR_BOOLS, OMC_ATTR_STRINGS, OMC_ATTR_INT_LISTS };

typedef struct OmcApi OmcApi;
typedef struct OmcContext OmcContext;
typedef int (*OmcCallback)(const OmcApi* api, OmcContext* context, void* user);

typedef struct OmcOp {
  size_t size;
  const char* type;
  OmcCallback infer_shape; /* either may be null */
  OmcCallback declare_launch_args;
  void* user;
} OmcOp;

typedef struct OmcNode {
  size_t size;
  const char* op;
  uint32_t input_count; /* absent inputs included */
  uint32_t output_count;
  const char* soc_version;
  uint32_t cube_cores;
  uint32_t vector_cores; /* 0 where the vector unit is inside the cube core */
  uint32_t cpu_cores;
  /* Since 0.2.0. */
  uint64_t has_sync_address; /* 1 if a mix kernel on this chip takes OMC_ARG_SYNC_ADDRESS first */
} OmcNode;

typedef struct OmcTensor {
  size_t size;
  const char* dtype;  /* as in a description: "float16" */
  const char* format; /* null: "ND" */
  const int64_t* dims;
  size_t rank;
  uint64_t bytes; /* set by omc */
} OmcTensor;

/* A scalar is a list of one. Integers and bools fill both `ints` and `floats`. */
typedef struct OmcAttr {
  size_t size;
  uint32_t kind;
  uint32_t is_list;
  size_t count;
  const int64_t* ints;
  const float* floats;
  const char* const* strings;
  const size_t* string_sizes;
  /* Since 0.2.0. */
  const int64_t* const* int_lists;
  const size_t* int_list_sizes;
} OmcAttr;

typedef struct OmcLaunch {
  size_t size;
  const char* kernel_name; /* the entry symbol; one name is one binary in a model */
  const void* kernel_bin;  /* null: unlinked, unless the description's `kernels` has the name */
  size_t kernel_bin_size;
  uint32_t block_dim;
  uint32_t stream_id;
  uint32_t core;    /* OMC_CORE_DEFAULT: what the binary says, else a vector core */
  double cost_us;   /* 0: estimated */
  const char* name; /* for reports; may be null */
  /* Since 0.2.0. */
  const void* tiling; /* the bytes that OMC_ARG_TILING points to; may be null */
  size_t tiling_size;
  const char* collective; /* the group of ranks that the kernel meets; may be null */
} OmcLaunch;

/* One 8-byte slot. It is passed in arrays, so it never grows. */
typedef struct OmcArg {
  uint32_t kind;
  uint32_t flags;
  uint64_t value; /* the value, or a position; that of an input counts absent ones */
} OmcArg;

typedef struct OmcKernelRun {
  size_t size;
  const uint64_t* args; /* host addresses and values */
  size_t arg_count;
  uint32_t block_dim;
  uint64_t tiling_key;
  /* Since 0.2.0. */
  const char* kernel_name;
} OmcKernelRun;

struct OmcApi {
  size_t size;
  /* Fails the callback with this reason, whatever it returns. */
  void (*fail)(OmcContext*, const char* reason);

  /* In omc_plugin_register. */
  int (*add_op)(OmcContext*, const OmcOp*);
  int (*add_host_kernel)(OmcContext*, const char* kernel_name, OmcCallback run, void* user);

  /* In both callbacks of an operator, and in a host kernel. Null for what is absent; outputs are absent in infer_shape.
   */
  const OmcNode* (*node)(OmcContext*);
  const OmcTensor* (*input)(OmcContext*, uint32_t position);
  const OmcTensor* (*output)(OmcContext*, uint32_t position);
  const OmcAttr* (*attr)(OmcContext*, const char* name);

  /* In infer_shape. */
  int (*set_output)(OmcContext*, uint32_t position, const OmcTensor*);

  /* In declare_launch_args. Stream ids are handles, which omc maps to streams after scheduling. A workspace or a launch
   * that is refused fails the callback; a refused stream does so only if a launch uses it. */
  uint32_t (*malloc_workspace)(OmcContext*, uint64_t bytes);
  uint32_t (*stream_id)(OmcContext*);
  uint32_t (*request_attached_stream)(OmcContext*, const char* key);
  /* With a null `token`, nothing can depend on the launch. */
  int (*add_launch)(OmcContext*, const OmcLaunch*, const OmcArg* args, size_t arg_count, const uint32_t* dependencies,
                    size_t dependency_num, uint32_t* token);

  /* In a host kernel, which is called once for all the blocks of a launch. */
  const OmcKernelRun* (*kernel_run)(OmcContext*);

  /* The rest exists since 0.2.0. An older omc has a smaller `size`, and knows none of the fields that are marked so. */

  /* In omc_plugin_register. It serves each launch of that op type whose kernel has no host kernel by its own name. */
  int (*add_op_host_kernel)(OmcContext*, const char* op_type, OmcCallback run, void* user);

  /* Wherever `node` may be called. omc notes that an operator has asked for one of these, and then shares its answer
   * only between nodes that also agree in that. */
  const char* (*node_name)(OmcContext*);
  /* For an operator, null unless the input is a constant of at most OMC_MOST_CONSTANT_BYTES. For a host kernel, null
   * unless its launch names the input. */
  const void* (*input_data)(OmcContext*, uint32_t position);

  /* In declare_launch_args. The output lies on the bytes of the input, which the node thus updates in place. */
  int (*set_alias)(OmcContext*, uint32_t output, uint32_t input);

  /* In a host kernel. Null unless its launch names the output. */
  void* (*output_data)(OmcContext*, uint32_t position);
  /* What an argument points to. A workspace or tiling is a list of uint8. Null for any other argument. */
  const OmcTensor* (*arg_tensor)(OmcContext*, size_t slot);
};

/* A plugin exports `uint32_t omc_plugin_abi_version(void)`, which returns OMC_PLUGIN_ABI_VERSION, and
 * `int omc_plugin_register(const OmcApi*, OmcContext*)`. The C++ wrapper defines both. */

#ifdef __cplusplus
}
#endif

#endif /* OMC_PLUGIN_ABI_H */
