# SPDX-License-Identifier: GPL-2.0-only

# Every source in these folders is a part of the module.
source-folders := $(addprefix $(src)/,$(shell cat $(src)/scripts/build/source-folders))
sources := $(sort $(shell find $(source-folders) -name '[!.]*.cpp' -o -name '[!.]*.c'))
parts := $(patsubst $(src)/%,%.o,$(basename $(sources)))

obj-m := rpcrdma.o
all-cxx := generated/all-cxx
rpcrdma-y := $(filter shim/%,$(filter-out shim/compat/%,$(parts))) $(all-cxx).o

ifeq ($(RPCRDMA_KUNIT),1)
include $(src)/kunit/Kbuild.include
endif

ifeq ($(RPCRDMA_METER),1)
obj-m += selftests/perf/meter/rpcrdma_meter.o
endif

ccflags-y := -I$(src)/include -I$(obj)/generated $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
CFLAGS_shim/linux/trace.o := -I$(src)/shim/linux
ldflags-y := -T $(src)/scripts/build/fold-sections.lds

# A vendor's RDMA stack, whose headers and symbol versions must outrank the kernel's.
compat := $(CONFIG_SHELL) $(src)/shim/compat
ifeq ($(RDMA_DIR),)
override RDMA_DIR := $(shell INSTALL_MOD_PATH='$(INSTALL_MOD_PATH)' \
	$(compat)/find-rdma-core.sh '$(KERNELRELEASE)')
endif
ifneq ($(RDMA_DIR),)
ifneq ($(words $(filter /%,$(wildcard $(RDMA_DIR)/include/rdma $(RDMA_DIR)/Module.symvers))),2)
$(error error: RDMA_DIR must be an absolute path with include/rdma and Module.symvers in it)
endif
LINUXINCLUDE := $(addprefix -I,$(RDMA_DIR)/include $(wildcard $(RDMA_DIR)/include/uapi)) \
	$(LINUXINCLUDE) $(addprefix -include ,$(wildcard $(RDMA_DIR)/include/linux/compat-2.6.h))
# modpost refuses a symbol that comes twice from one path, so the vendor's modules get another.
always-y += generated/vendor.symvers
KBUILD_EXTRA_SYMBOLS += $(obj)/generated/vendor.symvers
filechk_vendor = sed 's|\t|\tvendor/|2' $(RDMA_DIR)/Module.symvers
$(obj)/generated/vendor.symvers: FORCE
	$(call filechk,vendor)
endif

ifeq ($(RPCRDMA_KNOBS),1)
rpcrdma-y += selftests/guest/knobs/knobs.o
ldflags-y += --wrap=shim_cm_device_limits --wrap=shim_qp_post_send \
	--wrap=shim_request_describe
endif

$(addprefix $(obj)/,$(obj-m)): $(src)/scripts/build/fold-sections.lds

# What this kernel offers, and whether that will do. Everything waits for the verdict, so an unfit
# kernel or compiler gets one error and no more.
probed := generated/rpcrdma/probed.h
verdict := generated/rpcrdma/verdict.h
c-only := generated/c-only-flags
targets += $(probed) $(verdict) $(c-only)
auto-conf := $(objtree)/include/config/auto.conf
cxx = $(strip $(or $(CXX),$(CC)))
c-dialect := -std=% -fms-extensions

filechk_probed = $(compat)/probe-kernel.sh $(CC) $(c_flags)
filechk_verdict = $(compat)/judge-kernel.sh $(auto-conf) $(VERSION).$(PATCHLEVEL) $<; \
	echo '$(pound)define RDMA_DIR "$(RDMA_DIR)"'
filechk_c-only = $(CONFIG_SHELL) $(src)/scripts/build/c-only-flags.sh '$(cxx)' \
	$(filter-out $(c-dialect),$(_c_flags) $(KBUILD_CFLAGS_MODULE))

$(obj)/$(probed): FORCE
	$(Q)$(compat)/check-configuration.sh $(auto-conf) $(VERSION).$(PATCHLEVEL) \
		'$(KERNELRELEASE)' '$(RDMA_DIR)'
	$(call filechk,probed)

$(obj)/$(verdict): $(obj)/$(probed) FORCE
	$(call filechk,verdict)

$(obj)/$(c-only): $(obj)/$(verdict) FORCE
	$(call filechk,c-only)

$(addprefix $(obj)/,$(rpcrdma-y) $(rpcrdma_kunit-y) shim/compat/layout.s): | $(obj)/$(c-only)

# The sizes of the kernel objects that C++ embeds.
layout := generated/rpcrdma/layout.h
targets += shim/compat/layout.s $(layout)
clean-files := generated

$(obj)/$(layout): $(obj)/shim/compat/layout.s FORCE
	$(call filechk,offsets,RPCRDMA_LAYOUT_H)

# The C++ is compiled in one piece. Its functions are many and small, so it may inline more than the
# kernel's flags allow. KASAN would make the stack frames of the result too large.
targets += $(all-cxx).cpp
filechk_all-cxx = $(CONFIG_SHELL) $(src)/scripts/build/join-cxx.sh $(src) \
	$(patsubst $(src)/%,%,$(filter %.cpp,$(sources)))
inlining := inline-unit-growth=200 early-inlining-insns=40 max-inline-insns-single=400 \
	max-inline-insns-auto=100 large-stack-frame=512 large-stack-frame-growth=0
CFLAGS_$(all-cxx).o := -fwhole-program $(if $(CONFIG_KASAN),,$(inlining:%=--param=%))
# An older objtool refuses the cold part of a function whose name is longer than 128 characters.
ifneq ($(filter 5.% $(addprefix 6.,0 1 2 3 4 5 6 7 8 9 10 11),$(VERSION).$(PATCHLEVEL)),)
CFLAGS_$(all-cxx).o += -fno-reorder-blocks-and-partition
endif

$(obj)/$(all-cxx).cpp: FORCE
	$(call filechk,all-cxx)

# C++ gets the kernel's code generation flags, but none of its headers.
c-only-flags = $(c-dialect) $(shell cat $(obj)/$(c-only))
cxx-flags = -Wp,-MMD,$(depfile) $(filter-out $(c-only-flags),$(_c_flags) $(modkern_cflags)) \
	-std=gnu++20 -ffreestanding -fno-exceptions -fno-rtti \
	-fno-threadsafe-statics -fno-gnu-unique -fno-lifetime-dse -funsigned-char \
	-iquote $(src) -fmacro-prefix-map=$(src)/= $(if $(CONFIG_DEBUG_INFO),-gdwarf-4)

# Without COMDAT groups the linker keeps every copy that objtool's tables point into. pahole
# cannot encode C++ debug information, which therefore stays behind in the .dbg.o file.
# cmd_objtool starts with a semicolon only in newer kernels.
quiet_cmd_cxx_o = CXX [M] $@
      cmd_cxx_o = $(cxx) -x c++ $(cxx-flags) -c -o $(@:.o=.dbg.o) $< ; \
	$(CONFIG_SHELL) $(src)/scripts/build/check-cxx-objects.sh $(NM) $(@:.o=.dbg.o) ; \
	$(OBJCOPY) -R .group $(if $(CONFIG_DEBUG_INFO_BTF_MODULES),--strip-debug) \
		$(@:.o=.dbg.o) $@ $(if $(strip $(cmd_objtool)),; $(filter-out ;,$(cmd_objtool)))

define rule_cxx_o
	$(call cmd_and_fixdep,cxx_o)
	$(call cmd,gen_objtooldep)
	$(call cmd,record_mcount)
endef

$(obj)/%.o: $(obj)/%.cpp $(obj)/$(layout) $(src)/scripts/build/check-cxx-objects.sh FORCE
	$(call if_changed_rule,cxx_o)
