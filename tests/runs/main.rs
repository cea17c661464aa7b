//! labrun as its users meet it: the binary, on real files, processes and kernels.

mod arms;
mod bad_labs;
mod blocks;
mod cheats;
mod commands;
mod disturbances;
mod evidence;
mod fairness;
mod faults;
mod file_systems;
mod fio;
mod fixtures;
mod functions;
mod guest;
mod own_code;
mod proofs;
mod protection;
mod python;
mod python_answers;
mod python_calls;
mod shells;
mod spellings;
mod states;
mod why;
mod workloads;
mod workspace;
