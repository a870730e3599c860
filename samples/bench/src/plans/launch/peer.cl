kernel void run_launch(global uint *out, int n) { out[get_global_id(0)] = get_global_id(0); }
