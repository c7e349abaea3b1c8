"""Solvers for R(f) = Σ wᵢ L(yᵢ, f(xᵢ)) + λ‖h‖², where f = b + h. They trust their arrays."""
