package replay

import (
	"slices"

	"github.com/strut/strut/tensor/linalg"
)

var linalgOps = map[string]binding{
	"svdvals": unary(linalg.SVDVals), "matrix_exp": unary(linalg.MatrixExp), "trace": unary(T.Trace),
	"kron": binary(linalg.Kron, nil), "matrix_norm": matrixNorm, "tensordot": tensorDot,

	"svd": func(a *arguments) any {
		mode := linalg.Reduced
		if a.flag("full_matrices") {
			mode = linalg.Complete
		}
		u, s, vh := linalg.SVD(a.input(), mode)
		u, vh = u.Narrow(-1, 0, s.Size(-1)), vh.Narrow(-2, 0, s.Size(-1))
		return tensors(u.Abs(), s, vh.Abs(), u.MatMul(vh))
	},
	"eigh": func(a *arguments) any {
		values, vectors := linalg.Eigh(choice(a, "UPLO", map[string]T{"L": a.input(), "U": a.input().T()}))
		return tensors(values, vectors.Abs())
	},
	"qr": func(a *arguments) any {
		modes := map[string]linalg.Mode{"reduced": linalg.Reduced, "complete": linalg.Complete}
		return tensors(linalg.QR(a.input(), choice(a, "mode", modes)))
	},
	"pinv": func(a *arguments) any {
		x := a.input()
		if a.flag("hermitian") {
			x = x.Tril(0).Add(x.Tril(-1).T())
		}
		if other := a.tensor("other"); other != nil {
			x = x.MatMul(other.T())
		}
		switch {
		case a.isNone("rtol"):
			return linalg.Pinv(x)
		case a.isTensor("rtol"):
			return linalg.PinvWithin(x, a.tensor("rtol").Item(), 0)
		}
		return linalg.PinvWithin(x, a.float("rtol"), 0)
	},
	"lstsq": func(a *arguments) any {
		a.raw("driver") // all give the same solution
		return linalg.LstSq(a.input(), a.tensor("other"))
	},
	"slogdet": func(a *arguments) any { return tensors(linalg.SLogDet(a.input())) },
	"solve_triangular": func(a *arguments) any {
		triangle := linalg.Lower
		if a.flag("upper") {
			triangle = linalg.Upper
		}
		if a.flag("unitriangular") {
			triangle |= linalg.UnitDiagonal
		}
		if !a.flag("left") {
			return linalg.SolveTriangular(a.input().T(), a.tensor("other").T(), triangle^linalg.Upper).T()
		}
		return linalg.SolveTriangular(a.input(), a.tensor("other"), triangle)
	},
	"cdist": func(a *arguments) any {
		a.raw("compute_mode") // all give the same distances
		return linalg.CDist(a.input(), a.tensor("other"), a.float("p"))
	},
	"cross": func(a *arguments) any { return linalg.Cross(a.input(), a.tensor("other"), a.int("dim")) },
	"diag_embed": func(a *arguments) any {
		return a.input().DiagEmbed(a.int("offset"), a.int("dim1"), a.int("dim2"))
	},
}

func matrixNorm(a *arguments) any {
	x, kept := a.input(), a.input().Shape()
	var order, dims []int
	for _, dim := range a.ints("dim") {
		dim = (dim + x.Rank()) % x.Rank()
		dims, kept[dim] = append(dims, dim), 1
	}
	for d := range x.Rank() {
		if !slices.Contains(dims, d) {
			order = append(order, d)
		}
	}
	switch x = x.Permute(append(order, dims...)...); a.raw("ord") {
	case "fro":
		x = linalg.FrobeniusNorm(x)
	case "nuc":
		x = linalg.NuclearNorm(x)
	default:
		x = linalg.MatrixNorm(x, a.float("ord"))
	}
	return x.Reshape(twin(a, x.Shape(), kept)...)
}

func tensorDot(a *arguments) any {
	var dims [2][]int
	if a.isList("dims") {
		for side, list := range as[[]any](a.raw("dims")) {
			dims[side] = each(as[[]any](list), asInt)
		}
	} else {
		for d := range a.int("dims") {
			dims[0], dims[1] = append(dims[0], d-a.int("dims")), append(dims[1], d)
		}
	}
	return linalg.TensorDot(a.input(), a.tensor("other"), dims[0], dims[1])
}
