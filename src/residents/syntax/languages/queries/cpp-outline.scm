; inherits: c-outline

[(template_declaration) (reference_declarator)] @wrapper
(field_initializer_list) @attribute
[(lambda_expression) (friend_declaration) (template_parameter_list) (argument_list)] @hidden

(function_declarator declarator: [(qualified_identifier) (operator_name)] @name) @function
(function_declarator declarator: [(field_identifier) (destructor_name)] @name) @method
(field_declaration_list [
  (declaration declarator: (function_declarator declarator: (identifier) @name parameters: (_) @parameters) @constructor !type)
  (function_definition declarator: (function_declarator declarator: (identifier) @name parameters: (_) @parameters) @constructor !type)])
(reference_declarator [(identifier) (field_identifier)] @name) @variable

[(class_specifier name: (_) @name body: (_)) (alias_declaration name: (_) @name) (concept_definition name: (_) @name)] @class
(_ name: (_) @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(enum_specifier ["class" "struct"] @closed name: (_) @name)
