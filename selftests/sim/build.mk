# SPDX-License-Identifier: GPL-2.0-only
#
# Runs in a directory that has the source directories, or links to them. FLAGS picks the variant.

objects_in = $(patsubst %.cpp,objects/%.o,$(wildcard $(1:=/*.cpp) $(1:=/*/*.cpp)))
module := $(call objects_in,$(file <scripts/build/source-folders))
simulator := $(call objects_in,selftests/sim)

compile := g++ -std=gnu++20 -g1 -fno-exceptions -fno-rtti -funsigned-char -Wall -Wextra \
	-Wno-missing-field-initializers -Iinclude -Iselftests/sim/include -MMD -MP $(FLAGS)

sim: $(module) $(simulator)
	g++ $(FLAGS) $(MODULE_FLAGS) -fuse-ld=gold -o $@ $^

# As in Kbuild.
$(module): objects/%.o: %.cpp
	@mkdir -p $(@D)
	$(compile) -fno-lifetime-dse -fno-strict-aliasing $(MODULE_FLAGS) -c -o $@ $<

$(simulator): objects/%.o: %.cpp | library.hpp.gch
	@mkdir -p $(@D)
	$(compile) -Iselftests/sim -include library.hpp -c -o $@ $<

# Parsing these would take longer than compiling most of the simulator's files.
library.hpp.gch:
	printf '#include <%s>\n' algorithm deque functional map optional string vector >library.hpp
	$(compile) -o $@ library.hpp

-include $(module:.o=.d) $(simulator:.o=.d)
