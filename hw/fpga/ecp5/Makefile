# Places and routes the core, to show its size and its clock. It makes no bitstream.
YOSYS ?= yosys
NEXTPNR_ECP5 ?= nextpnr-ecp5

SOURCES := $(addprefix rtl/,$(file < rtl/dtrans_core.f))
READ := read_slang --ignore-assertions -F rtl/dtrans_core.f --top dtrans_timing_harness dtrans_timing_harness.sv

.DELETE_ON_ERROR:

report.json: netlist.json core.lpf
	$(NEXTPNR_ECP5) @ROUTING@ \
	  --json $< --lpf core.lpf --lpf-allow-unconstrained --report $@ --log route.log --quiet
	grep 'Max frequency' route.log | tail -n 1

netlist.json: dtrans_timing_harness.sv $(SOURCES)
	$(YOSYS) -q -p "$(READ); @SYNTHESISE@ -top dtrans_timing_harness -json $@"
