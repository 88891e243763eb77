# SPDX-License-Identifier: GPL-2.0-only
#
# Runs in a directory that has the source directories, or links to them. FLAGS picks the variant.

module := $(wildcard $(foreach folder,$(file <scripts/source-folders),$(folder)/*.cpp $(folder)/*/*.cpp))
model := $(wildcard selftests/sim/*.cpp)
objects := $(patsubst %.cpp,objects/%.o,$(module) $(model))

common := -std=gnu++20 -g1 -fno-exceptions -fno-rtti -funsigned-char -Wall -Wextra \
	-Wno-missing-field-initializers -Iinclude -Iselftests/sim/include -MMD -MP

# As in Kbuild.
$(module:%.cpp=objects/%.o): own := -fno-lifetime-dse -fno-strict-aliasing $(MODULE_FLAGS)
$(model:%.cpp=objects/%.o): own := $(MODEL_FLAGS)
objects/selftests/sim/inspect.o: own += -fno-access-control

sim: $(objects)
	g++ $(FLAGS) $(MODULE_FLAGS) -fuse-ld=gold -o $@ $^

objects/%.o: %.cpp
	@mkdir -p $(@D)
	g++ $(common) $(FLAGS) $(own) -c -o $@ $<

-include $(objects:.o=.d)
