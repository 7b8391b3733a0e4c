package yamlformat

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// getter reads a field. A nil getter gives nothing.
type getter func(*scope) value

func (get getter) from(s *scope) value {
	if get == nil {
		return value{}
	}
	return get(s)
}

var lonePath = regexp.MustCompile(`^[A-Za-z_@$](?:[\w@#.-]|\\.)*$`)

// getter takes a path, an expression, or a list of them of which the first with a value counts.
func (l *loader) getter(g *log, node *yaml.Node) getter {
	var choices []getter
	for _, item := range l.list(node) {
		switch text := l.text(item); {
		case item.Kind != yaml.ScalarNode || isNull(item) || text == "nil":
		case item.Tag == "!!bool":
			constant := value{other: value{word: text}.holds()}
			choices = append(choices, func(*scope) value { return constant })
		case lonePath.MatchString(text):
			p := l.path(g, item, text)
			choices = append(choices, p.get)
		default:
			choices = append(choices, l.expression(g, item))
		}
	}
	switch len(choices) {
	case 0:
		return nil
	case 1:
		return choices[0]
	}
	return func(s *scope) value {
		for _, get := range choices {
			if v := get.from(s); !v.isAbsent() {
				return v
			}
		}
		return value{}
	}
}

// expression gives nothing where it fails on a record, as arithmetic on a missing field does.
func (l *loader) expression(g *log, node *yaml.Node) getter {
	b := &binder{loader: l, log: g, at: node, fields: map[ast.Node]int{}}
	program, err := expr.Compile(node.Value,
		expr.Patch(visitor(b.survey)), expr.Patch(visitor(b.bind)), expr.DisableBuiltin("now"),
		expr.Function(readField, b.read), expr.Function("gjson", nil), expr.Function("capture", b.capture),
		expr.Function("total", total), expr.Function("time", g.clock.call),
	)
	if err != nil {
		if located := (*file.Error)(nil); errors.As(err, &located) {
			err = errors.New(located.Message)
		}
		l.fail(node, "%v in the expression `%s`", err, node.Value)
		return nil
	}
	for i, text := range b.texts {
		b.paths[i] = l.path(g, node, text)
	}
	return func(s *scope) value {
		result, err := s.machine.Run(program, s)
		s.hasFailed = s.hasFailed || err != nil
		return value{other: result}
	}
}

type visitor func(*ast.Node)

func (visit visitor) Visit(node *ast.Node) { visit(node) }

// readField is a name that no expression can spell.
const readField = "read field"

// binder turns the names in an expression into reads of single fields, so that no record is ever decoded whole.
type binder struct {
	*loader
	log *log
	at  *yaml.Node

	callees []ast.Node
	locals  []string
	// fields gives each read its place in texts and paths.
	fields   map[ast.Node]int
	texts    []string
	paths    []path
	patterns []*pattern
	// numbers lists the reads that must give a number.
	numbers []int
}

// survey finds the names that are not fields.
func (b *binder) survey(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.CallNode:
		b.callees = append(b.callees, n.Callee)
	case *ast.VariableDeclaratorNode:
		b.locals = append(b.locals, n.Name)
	}
}

func (b *binder) bind(node *ast.Node) {
	if slices.Contains(b.callees, *node) {
		return
	}
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(b.locals, n.Value) {
			b.replaceWithRead(node, n.Value)
		}
	case *ast.MemberNode:
		i, isField := b.fields[n.Node]
		if key, isFixed := fixedKey(n.Property); isField && isFixed {
			b.texts[i] += "." + key
			*node = n.Node
		}
	case *ast.CallNode:
		b.bindCall(node, n)
	case *ast.BinaryNode:
		b.findNumber(n.Left, n.Operator, n.Right)
		b.findNumber(n.Right, n.Operator, n.Left)
	}
}

// findNumber notes a field that can only be meant as a number, so that the log may write it as text.
func (b *binder) findNumber(operand ast.Node, operator string, other ast.Node) {
	i, isField := b.fields[operand]
	_, meetsInteger := other.(*ast.IntegerNode)
	_, meetsFloat := other.(*ast.FloatNode)
	if isField && (meetsInteger || meetsFloat || slices.Contains([]string{"*", "/", "-", "%"}, operator)) {
		b.numbers = append(b.numbers, i)
	}
}

func fixedKey(property ast.Node) (key string, isFixed bool) {
	switch p := property.(type) {
	case *ast.StringNode:
		return gjson.Escape(p.Value), true
	case *ast.IntegerNode:
		return strconv.Itoa(p.Value), true
	}
	return "", false
}

func (b *binder) replaceWithRead(node *ast.Node, text string) {
	ast.Patch(node, &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: readField},
		Arguments: []ast.Node{&ast.IdentifierNode{Value: "$env"}, &ast.IntegerNode{Value: len(b.texts)}},
	})
	b.fields[*node] = len(b.texts)
	b.texts, b.paths = append(b.texts, text), append(b.paths, path{})
}

func (b *binder) bindCall(node *ast.Node, call *ast.CallNode) {
	count := len(call.Arguments)
	var quoted *ast.StringNode
	if count > 0 {
		quoted, _ = call.Arguments[count-1].(*ast.StringNode)
	}
	switch name := call.Callee.String(); {
	case name == "gjson" && count == 1 && quoted != nil:
		b.replaceWithRead(node, quoted.Value)
	case name == "capture" && count == 2 && quoted != nil:
		call.Arguments[1] = &ast.IntegerNode{Value: len(b.patterns)}
		b.patterns = append(b.patterns, b.pattern(&yaml.Node{Kind: yaml.ScalarNode, Value: quoted.Value, Line: b.at.Line}))
	case name == "time" && count == 1, name == "total" && count > 0:
	default:
		b.fail(b.at, `unknown call in the expression `+"`%s`"+`; besides Expr's own there are gjson("path"), capture(text, "pattern"), time(value) and total(a, b, …)`, b.at.Value)
	}
}

func (b *binder) read(args ...any) (any, error) {
	i := args[1].(int)
	v := b.paths[i].get(args[0].(*scope))
	if v.json.IsString() && slices.Contains(b.numbers, i) {
		v = value{word: v.text()}
	}
	return v.native(), nil
}

// capture gives what the last group of a pattern matches in a text, or the whole match if it has none.
func (b *binder) capture(args ...any) (any, error) {
	var found value
	if groups := b.patterns[args[1].(int)].FindStringSubmatch(value{other: args[0]}.text()); groups != nil {
		found.word = groups[len(groups)-1]
	}
	return found.native(), nil
}

// total adds to its first number those of the others that are there.
func total(args ...any) (any, error) {
	var sum float64
	for i, arg := range args {
		n, isNumber := fromArgument(arg).number()
		if !isNumber && (i == 0 || arg != nil) {
			return nil, nil
		}
		sum += n
	}
	return sum, nil
}

// fromArgument takes a text for what the log wrote.
func fromArgument(arg any) value {
	if text, isText := arg.(string); isText {
		return value{word: text}
	}
	return value{other: arg}
}
