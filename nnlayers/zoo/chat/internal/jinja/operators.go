package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

func (r *run) binary(operator string, a, b Value) Value {
	if operator == "~" {
		return r.concat(r.str(a), r.str(b))
	}
	if format, ok := a.(Text); ok && operator == "%" {
		return r.percentFormat(format, b)
	}
	needDefined(a)
	needDefined(b)
	x, aIsNumber := toFloat(a)
	y, bIsNumber := toFloat(b)
	switch {
	case aIsNumber && bIsNumber:
		if y == 0 && (operator == "/" || operator == "//" || operator == "%") {
			fail("division by zero")
		}
		givesFraction := operator == "/" || operator == "**" && y < 0
		if is[float](a) || is[float](b) || givesFraction {
			return float(floatArithmetic(operator, x, y))
		}
		return integerArithmetic(operator, as[integer](numeric(a)), as[integer](numeric(b)))
	case operator == "+" && is[Text](a) && is[Text](b):
		return r.addTexts(a.(Text), b.(Text))
	case operator == "+" && isIndexed(a) && a.typeName() == b.typeName():
		return list{slices.Concat(r.items(a), r.items(b)), a.typeName()}
	case operator == "*" && aIsNumber:
		return r.repeat(b, toInt(a))
	case operator == "*" && bIsNumber:
		return r.repeat(a, toInt(b))
	}
	fail("%s does not take a %s and a %s", operator, a.typeName(), b.typeName())
	return nil
}

func floatArithmetic(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "//":
		return math.Floor(x / y)
	case "%":
		return x - y*math.Floor(x/y)
	}
	return math.Pow(x, y)
}

func integerArithmetic(operator string, a, b integer) Value {
	x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**": // beyond 64, the result overflows or depends only on the exponent's parity
		x.Exp(x, y.SetInt64(int64(min(b, 64+b%2))), nil)
	default:
		remainder := a % b
		x.Quo(x, y)
		if remainder != 0 && (remainder < 0) != (b < 0) { // Python rounds down, and Go to zero
			remainder += b
			x.Sub(x, big.NewInt(1))
		}
		if operator == "%" {
			return remainder
		}
	}
	if !x.IsInt64() {
		fail("an integer needs more than 64 bits")
	}
	return integer(x.Int64())
}

func (r *run) addTexts(a, b Text) Text {
	if !a.safe && !b.safe {
		return r.concat(a, b)
	}
	sum := r.concat(r.escapeHTML(a), r.escapeHTML(b))
	sum.safe = true
	return sum
}

func (r *run) repeat(v Value, count int) Value {
	count = max(count, 0)
	r.spend(min(count, mostWork/2) * 2)
	if t, ok := v.(Text); ok {
		b := r.builder()
		for range count {
			b.write(t)
		}
		return b.text()
	}
	if !isIndexed(v) {
		fail("cannot repeat a %s", v.typeName())
	}
	var items []Value
	for range count {
		items = append(items, r.items(v)...)
	}
	return list{items, v.typeName()}
}

func (r *run) compare(operator string, a, b Value) bool {
	switch operator {
	case "==":
		return r.equal(a, b)
	case "!=":
		return !r.equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	case "<":
		return r.order(a, b) < 0
	case "<=":
		return r.order(a, b) <= 0
	case ">":
		return r.order(a, b) > 0
	}
	return r.order(a, b) >= 0
}

func (r *run) equal(a, b Value) bool {
	r.enter()
	defer r.leave()
	if a.typeName() != b.typeName() {
		x, aIsNumber := toFloat(a)
		y, bIsNumber := toFloat(b)
		return aIsNumber && bIsNumber && x == y
	}
	switch a := a.(type) {
	case undefined:
		return true
	case function:
		return false
	case Text:
		return r.order(a, b) == 0
	case list:
		return slices.EqualFunc(a.items, b.(list).items, r.equal)
	case *dict:
		for i, key := range a.keys {
			if v, ok := r.get(b.(*dict), key); !ok || !r.equal(a.values[i], v) {
				return false
			}
		}
		return len(a.keys) == len(b.(*dict).keys)
	}
	return a == b
}

func (r *run) order(a, b Value) int {
	r.enter()
	defer r.leave()
	x, aIsNumber := toFloat(a)
	y, bIsNumber := toFloat(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y)
	case is[Text](a) && is[Text](b):
		r.spend(min(len(a.(Text).value), len(b.(Text).value)))
		return strings.Compare(a.(Text).value, b.(Text).value)
	case is[list](a) && is[list](b):
		return slices.CompareFunc(a.(list).items, b.(list).items, r.order)
	}
	fail("cannot compare a %s with a %s", a.typeName(), b.typeName())
	return 0
}

func (r *run) contains(container, v Value) bool {
	switch container := container.(type) {
	case Text:
		r.spend(len(container.value))
		return strings.Contains(container.value, as[Text](v).value)
	case *dict:
		_, ok := r.get(container, v)
		return ok
	}
	return slices.ContainsFunc(r.items(container), func(item Value) bool { return r.equal(item, v) })
}

// test is Jinja's "v is name(arguments)".
func (r *run) test(name string, v Value, arguments ...Value) bool {
	if operator, ok := comparisonTests[name]; ok && len(arguments) == 1 {
		return r.compare(operator, v, arguments[0])
	}
	switch name {
	case "defined":
		return !is[undefined](v)
	case "undefined", "none", "float":
		return v.typeName() == name
	case "true", "false":
		return v == Bool(name == "true")
	case "boolean":
		return is[Bool](v)
	case "integer":
		return is[integer](v)
	case "number":
		return is[integer](numeric(v)) || is[float](v)
	case "string":
		return is[Text](v)
	case "mapping":
		return is[*dict](v)
	case "iterable":
		return is[list](v) || r.test("sequence", v)
	case "sequence":
		return isIndexed(v) || is[Text](v) || is[*dict](v) || is[undefined](v)
	case "callable":
		return is[function](v) || is[undefined](v)
	case "odd", "even":
		return truth(r.binary("%", v, integer(2))) == (name == "odd")
	case "lower", "upper":
		text := r.str(v)
		hasCase := r.changeCase("lower", text).value != r.changeCase("upper", text).value
		return hasCase && r.changeCase(name, text).value == text.value
	}
	switch {
	case name == "divisibleby" && len(arguments) == 1:
		return !truth(r.binary("%", v, arguments[0]))
	case name == "sameas" && len(arguments) == 1:
		return v.typeName() == arguments[0].typeName() && r.equal(v, arguments[0])
	}
	fail("there is no test %.40q with %d arguments", name, len(arguments))
	return false
}

var comparisonTests = map[string]string{
	"==": "==", "eq": "==", "equalto": "==", "!=": "!=", "ne": "!=", "in": "in",
	"<": "<", "lt": "<", "lessthan": "<", "<=": "<=", "le": "<=",
	">": ">", "gt": ">", "greaterthan": ">", ">=": ">=", "ge": ">=",
}
