[(export_statement) (ambient_declaration) (lexical_declaration) (variable_declaration) (variable_declarator)
 (expression_statement) (assignment_expression) (await_expression)] @wrapper
(decorator) @attribute
[(class_static_block) (arguments) (if_statement) (try_statement) (for_statement) (for_in_statement) (while_statement)
 (switch_statement)] @hidden
[(arrow_function body: (_) @hidden) (function_expression body: (_) @hidden) (generator_function body: (_) @hidden)
 (method_definition body: (_) @hidden) (program (statement_block) @hidden)]

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(function_signature name: (_) @name) @function
(variable_declarator name: (identifier) @name) @variable
(variable_declarator name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class
(export_statement "default" @name value: (_)) @variable
(export_statement "default" @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(export_statement "default" @name value: (class body: (_) @body)) @class

(class_declaration name: (_) @name) @class
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(internal_module name: (_) @name) @class
(type_alias_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name value: (object_type) @body) @class
(_ name: (_) @name (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)])) @class
(interface_declaration name: (_) @name (extends_type_clause type: (_) @base)) @class

(class_body [(method_definition name: (_) @name) (method_signature name: (_) @name)
             (abstract_method_signature name: (_) @name)] @method)
(class_body (method_definition name: (_) @name parameters: (_) @parameters) @constructor (#eq? @name "constructor"))
(public_field_definition name: (_) @name) @variable
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @method
(interface_body [(method_signature name: (_) @name) @method (property_signature name: (_) @name) @variable])
(type_alias_declaration value: (object_type
  [(method_signature name: (_) @name) @method (property_signature name: (_) @name) @variable]))
(enum_body [(property_identifier) @name @variable (enum_assignment name: (_) @name) @variable])

(import_statement) @import
(export_statement source: (_)) @import
(export_statement (export_clause (export_specifier name: (_) @exported alias: (_)? @as)) !source)
(export_statement "default" [(identifier) @default declaration: (_ name: (_) @default)])
(export_statement "=" (identifier) @default)
(call_expression function: [(identifier) (import) (member_expression)] @_loader arguments: (arguments . (string))
  (#match? @_loader "^(require|import|(jest|vi)[.](mock|doMock|requireActual|importActual))$")) @load

; CommonJS, and prototypes
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @name)
  (#any-of? @_exports "exports" "module.exports")) @variable
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]
  (#any-of? @_exports "exports" "module.exports")) @function
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @as) right: (identifier) @exported
  (#any-of? @_exports "exports" "module.exports"))
(assignment_expression left: (member_expression property: (_) @name) @_exports
  right: [(object) @exports (identifier) @default] (#eq? @_exports "module.exports")) @variable
(assignment_expression left: (member_expression property: (_) @name @default) @_exports
  right: [(arrow_function body: (_) @body) (function_expression !name body: (_) @body)]
  (#eq? @_exports "module.exports")) @function
(assignment_expression left: (member_expression) @_exports
  right: [(function_expression name: (_) @name @default) @function (class name: (_) @name @default) @class]
  (#eq? @_exports "module.exports"))
(assignment_expression left: (member_expression) @_exports
  right: (object [(method_definition name: (_) @name)
                  (pair key: (property_identifier) @name
                    value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])] @function)
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression object: (member_expression object: (identifier) @owner property: (_) @_of) property: (_) @name)
  right: (function_expression body: (_) @body) (#eq? @_of "prototype")) @method

; The methods of an object that a variable holds
(variable_declarator name: (identifier) @owner
  value: (object [(method_definition name: (property_identifier) @name)
                  (pair key: (property_identifier) @name
                    value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])] @method))
