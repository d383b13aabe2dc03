# Places the core on the dies, before opt_design. HBM enters at the bottom one, SLR0.
#
# About 23,000 wires join two dies, and a whole port is 1200. So every lane's writer stays at the
# bottom, where one tree of registers brings them all their data, and only the reads go up.
# Four lanes share the last register of each tree, so they stay together.
set lanes @LANES@
set dies @DIES@

proc place {die pattern} {
  set cells [get_cells -hierarchical -regexp -filter {IS_PRIMITIVE == 0} ".*/u_core/$pattern"]
  if {[llength $cells] == 0} {
    error "floorplan.tcl: nothing in the core is named $pattern"
  }
  add_cells_to_pblock [get_pblocks pblock_dynamic_SLR$die] $cells -clear_locs
}

# The epilogue and the control units are as large as eight lanes, and take the middle die.
set middle [expr {($dies - 1) / 2}]
foreach unit {u_epilogue u_buffer u_dispatcher u_planner u_fetcher u_instructions u_stores} {
  place $middle $unit
}

set groups [expr {($lanes + 3) / 4}]
for {set lane 0} {$lane < $lanes} {incr lane} {
  set die [expr {($lane / 4 * 2 + 1) * $dies / (2 * $groups)}]
  set path "u_lanes/gen_lane.$lane..u_lane"
  place 0 $path/u_writer
  foreach unit {u_reader u_queue u_compute} {
    place $die $path/$unit
  }
}

# The host sets the base addresses long before it starts a program.
set_false_path -from [get_cells -hierarchical -regexp {.*/u_core/.*u_lane/base_q_reg.*}]
