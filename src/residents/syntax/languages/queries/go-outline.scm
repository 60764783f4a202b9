[(type_declaration) (const_declaration) (var_declaration)] @wrapper
(block) @hidden

(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @method
(const_spec name: (identifier) @name) @variable
(var_spec name: (identifier) @name) @variable

[(type_spec name: (_) @name) (type_alias name: (_) @name)] @class
(type_spec name: (_) @name type: [(struct_type (field_declaration_list) @body) (interface_type "{" @body)]) @class
(type_spec name: (_) @name type: [
  (struct_type (field_declaration_list (field_declaration !name type: (_) @base)))
  (interface_type (type_elem . [(type_identifier) (qualified_type) (generic_type)] @base .))]) @class
(type_spec type: (struct_type (field_declaration_list (field_declaration name: (field_identifier) @name) @variable)))
(type_spec type: (interface_type (method_elem name: (_) @name) @method))

(import_declaration) @import
(package_clause (package_identifier) @package)
