# Builds $(OUT)/emulator.so: the library's CUDA sources, compiled for the host over the emulator.
# Preloaded, it takes the place of the CUDA backend in the installed extension, whichever that has.
NATIVE := ../../../native
ELEMENTS := float16 bfloat16 float double int8_t uint8_t int16_t int32_t int64_t

# CHANGED is a folder of headers to use instead, and the grid's limit is one that small arrays cross.
FLAGS = -std=c++17 -fPIC -g1 -MMD -Wall -ffp-contract=off -DRINGOPS_MOST_BLOCKS=5 \
    -DRINGOPS_BUNDLED_DLPACK $(addprefix -I,$(CHANGED) . $(NATIVE)/include $(NATIVE)/src)
CHECKED = -Og -fsanitize=address,alignment,signed-integer-overflow,shift -fno-sanitize-recover=all

HOST := $(filter-out kernels,$(notdir $(basename $(wildcard $(NATIVE)/src/cuda/*.cu))))
OBJECTS := $(ELEMENTS:%=kernels_%.o) $(HOST:%=cuda_%.o) runtime.o blocks.o

$(OUT)/emulator.so: $(addprefix $(OUT)/,$(OBJECTS) core_view.o core_dtypes.o)
	$(CXX) -shared $(CHECKED) -Wl,--version-script=exports.map -Wl,-z,defs $^ -o $@

$(OUT)/kernels_%.o: $(NATIVE)/src/cuda/kernels.cu
	$(CXX) $(FLAGS) $(CHECKED) -DRINGOPS_ELEMENT=$* -x c++ -c $< -o $@

$(OUT)/cuda_%.o: $(NATIVE)/src/cuda/%.cu
	$(CXX) $(FLAGS) $(CHECKED) -x c++ -c $< -o $@

$(OUT)/core_%.o: $(NATIVE)/src/core/%.cpp
	$(CXX) $(FLAGS) -c $< -o $@

$(OUT)/%.o: %.cpp
	$(CXX) $(FLAGS) -O2 -U_FORTIFY_SOURCE -fcf-protection=none -c $< -o $@

-include $(wildcard $(OUT)/*.d)
