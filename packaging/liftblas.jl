# Sends Julia's BLAS and LAPACK calls through liftblas. `liftblas julia` loads this file, and so
# may startup.jl.
# Only the routines that liftblas has are redirected, and Julia's own BLAS stays behind them.
VERSION < v"1.7" || isdefined(@__MODULE__, :LiftBLAS) || @eval module LiftBLAS

Base.Experimental.@compiler_options compile=min optimize=0 infer=false  # it runs once

using Libdl: dlopen, dlsym, find_library
using LinearAlgebra: BLAS

# This file lies in a build folder, an installation or the checkout.
let folders = joinpath.(dirname(realpath(@__FILE__)), [".", "../../lib", "../build"])
    liftblas = dlopen(find_library("libliftblas", folders))
    config = BLAS.get_config()
    for library in config.loaded_libs
        if library.suffix != "64_"
            println(stderr, "liftblas: ", library.libname, " has no 64_ names; left as it is")
            continue
        end
        ccall(dlsym(liftblas, :liftblas_front), Cvoid, (Ptr{Cvoid},), library.handle)
        for name in config.exported_symbols
            stub = dlsym(liftblas, name * "64_"; throw_error=false)
            stub === nothing && continue
            dlsym(library.handle, name * "64_"; throw_error=false) === nothing && continue
            BLAS.lbt_set_forward(name, stub, :ilp64)
        end
    end
end

end
