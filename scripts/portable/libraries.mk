# Fills lib/ with a static form of each library that omc links. scripts/portable/build runs this in its work folder,
# where packages/ holds Debian's packages and downloads/ its sources.
CC := ccache $(TRIPLET)-gcc
CXX := ccache $(TRIPLET)-g++
AR := $(TRIPLET)-ar
COMMON := -DNDEBUG -fPIC -ffunction-sections -fdata-sections -w
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

PACKAGED := $(addprefix lib/lib,$(addsuffix .a,crypto csv elf protobuf re2 z))
COMPILED := $(addprefix lib/lib,$(addsuffix .a,fmt mimalloc onnx onnx_proto spdlog))
all: $(PACKAGED) $(COMPILED) lib/old_glibc.o

$(PACKAGED): lib/%: packages/usr/lib/$(TRIPLET)/%
	install -D -m 644 $< $@
$(COMPILED):
	mkdir -p lib && $(RM) $@ && $(AR) qcs $@ $^
lib/old_glibc.o: $(HERE)old_glibc.c
	mkdir -p lib && $(CC) -O2 -Wall -Werror -c $< -o $@

FMT := $(wildcard downloads/fmtlib-*/src/format.cc)
lib/libfmt.a: $(FMT).o
$(FMT).o: FLAGS := -O2

SPDLOG := $(wildcard downloads/spdlog-*)
SPDLOG_OBJECTS := $(patsubst %,$(SPDLOG)/src/%.cpp.o,color_sinks spdlog stdout_sinks)
lib/libspdlog.a: $(SPDLOG_OBJECTS)
$(SPDLOG_OBJECTS): FLAGS := -O1 -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL

MIMALLOC := $(wildcard downloads/mimalloc-*)
lib/libmimalloc.a: mimalloc.o
# Its operator new must give way to omc's, as that of the shared library does.
mimalloc.o: $(MIMALLOC)/src/static.c.o
	$(TRIPLET)-objcopy --wildcard '--weaken-symbol=_Zn*' $< $@
$(MIMALLOC)/src/static.c.o: FLAGS := -O2 -DMI_MALLOC_OVERRIDE -I$(MIMALLOC)/include -ftls-model=initial-exec

# The Python package carries ONNX's C++ sources. omc needs the messages and the definitions of the operators.
PYTHON := packages/usr/lib/python3/dist-packages
ONNX_OBJECTS := $(addsuffix .o,$(wildcard $(addprefix $(PYTHON)/onnx/,checker.cc common/*.cc defs/*.cc defs/*/*.cc \
  shape_inference/*.cc)))
lib/libonnx.a: $(ONNX_OBJECTS)
lib/libonnx_proto.a: generated/onnx/onnx-ml.pb.cc.o
$(ONNX_OBJECTS): FLAGS := -O1 -std=c++17 -DONNX_ML=1 -DONNX_NAMESPACE=onnx -I$(PYTHON)
generated/onnx/onnx-ml.pb.cc.o: FLAGS := -O2 -DONNX_API=
# Debian's headers declare full messages, and this copy of the schema asks for lite ones.
generated/onnx/onnx-ml.pb.cc:
	mkdir -p $(@D) && sed /LITE_RUNTIME/d $(PYTHON)/onnx/onnx-ml.proto >$(@D)/onnx-ml.proto
	protoc --proto_path=generated --cpp_out=generated onnx/onnx-ml.proto

%.c.o: %.c
	$(CC) $(COMMON) $(FLAGS) -c $< -o $@
%.cc.o: %.cc
	$(CXX) $(COMMON) $(FLAGS) -c $< -o $@
%.cpp.o: %.cpp
	$(CXX) $(COMMON) $(FLAGS) -c $< -o $@
