package neutral

import (
	"bytes"
	"math/big"

	"strait/internal/change"
)

// FitBack is Fit for the way back, from a target's column to the source's whose values it holds.
func FitBack(held, source change.Column) (Fitting, error) {
	switch h, s := kind(held.Type), kind(source.Type); {
	case h == change.String && s != change.String && s != change.Bytes: // it has the source's neutral form
		return Fitting{Type: source.Type}, nil
	case s == change.Bits && among(h, change.Integer, change.Decimal):
		return Fitting{Type: source.Type, Convert: numberAsBits(source.Type.Size)}, nil
	case h == change.Other, among(s, change.Enum, change.JSON, change.Boolean) && h != s && h != change.Bits:
		held.Type = change.Type{Kind: change.String}
	case s == change.Decimal && among(h, change.Integer, change.Decimal): // so that it gets every digit of the scale
		held.Type = change.Type{Kind: change.Decimal}
	}
	return Fit(held, source)
}

func numberAsBits(size int) Convert {
	return func(dst, value []byte) ([]byte, error) {
		n, ok := new(big.Int).SetString(string(value), 10)
		if !ok || n.Sign() < 0 {
			return dst, ErrMalformed
		}
		return n.Append(append(dst, bytes.Repeat([]byte("0"), max(0, size-max(1, n.BitLen())))...), 2), nil
	}
}
